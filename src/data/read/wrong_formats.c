#include "data/read/wrong_formats.h"

#include <string.h>

#define EXPORT "export the records as CSV, JSON Lines or CoNLL"
#define LOAD(how) EXPORT ", or in Python give packtrain.train the " how
#define UNPACK "unpack it first"
#define AT(offset, literal) offset, literal, sizeof(literal) - 1

/* Each is long enough that no word at the start of a data file can be taken for it. */
static const struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *kind;
    const char *advice;
} SIGNATURES[] = {
    {AT(0, "\x1f\x8b"), "gzip-compressed twice", UNPACK},
    {AT(4, "1AY&SY"), "bzip2-compressed", UNPACK},
    {AT(0, "\xfd\x37zXZ"), "xz-compressed", UNPACK},
    {AT(0, "\x28\xb5\x2f\xfd"), "zstd-compressed", UNPACK},
    {AT(0, "7z\xbc\xaf"), "a 7z archive", UNPACK},
    {AT(257, "ustar\0"), "a tar archive", UNPACK},
    {AT(257, "ustar  \0"), "a tar archive", UNPACK},
    {AT(0, "PK\x03\x04"), "a zip archive within another archive", UNPACK},
    {AT(0, "\xd0\xcf\x11\xe0"), "an Excel or Word document", EXPORT},
    {AT(0, "PAR1\x15"), "a Parquet table",
     "with a name that ends in .parquet, the packtrain command that pip installs reads it, after "
     "`pip install pyarrow`"},
    {AT(0, "ARROW1\0"), "an Arrow table", LOAD("DataFrame of pandas.read_feather")},
    {AT(0, "\xff\xff\xff\xff"), "an Arrow stream", LOAD("Dataset of datasets.load_from_disk")},
    {AT(0, "SQLite format 3\0"), "an SQLite database", EXPORT},
    {AT(0, "\x80\x04\x95"), "a Python pickle", EXPORT},
    {AT(0, "\x80\x05\x95"), "a Python pickle", EXPORT},
    {AT(0, "%PDF-"), "a PDF document", EXPORT},
    {AT(0, "{\\rtf1"), "a rich text document", "save it as plain text"},
    {AT(0, "```csv"), "a Markdown code block", "remove its first and last lines"},
    {AT(0, "```tsv"), "a Markdown code block", "remove its first and last lines"},
    {AT(0, "<?xml "), "XML", EXPORT},
    {AT(0, "<!DOCTYPE html"), "a web page", "download the raw file instead"},
    {AT(0, "<!doctype html"), "a web page", "download the raw file instead"},
    {AT(0, "version https://git-lfs"), "a Git LFS pointer", "fetch the data with 'git lfs pull'"},
};

bool wrong_formats_check(const char *path, const void *start, size_t size, Error *error) {
    for (size_t i = 0; i < COUNT_OF(SIGNATURES); i++) {
        size_t offset = SIGNATURES[i].offset;
        if (offset + SIGNATURES[i].size <= size &&
            memcmp((const char *)start + offset, SIGNATURES[i].bytes, SIGNATURES[i].size) == 0) {
            return FAIL_INPUT(error, "%s: the file is %s; %s", path, SIGNATURES[i].kind,
                              SIGNATURES[i].advice);
        }
    }
    return true;
}
