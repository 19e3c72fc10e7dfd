/* Finds a corpus in the cache, or builds it and puts it there. */
#include "data/corpus/corpus.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "data/corpus/folder.h"
#include "data/corpus/saved_warnings.h"
#include "data/corpus/tokenize.h"

struct Corpus {
    CorpusFile file;
};

typedef struct {
    CorpusRequest request;
    FileList files;
    uint64_t stamp; /* of the files, from before they were hashed */
    CorpusKey key;
    bool has_folder;
    Error folder_problem; /* without a folder */
    Path folder;
    bool has_entry; /* whether the tokens have a place in the cache */
    Path entry;
} Opening;

enum { DRAFT_RESULT, DRAFT_STARTS, DRAFT_FILLED_ROWS, DRAFT_COUNT };

static bool find_entry(Opening *opening, Error *error) {
    opening->has_folder =
        corpus_folder_find(opening->request.cache_dir, &opening->folder, &opening->folder_problem);
    opening->has_entry = opening->has_folder && corpus_can_have_key(&opening->files);
    opening->stamp = corpus_stamp(&opening->files);
    return !opening->has_entry ||
           (corpus_key(&opening->files, &opening->request, &opening->key, error) &&
            corpus_folder_entry(&opening->folder, &opening->key, &opening->entry, error));
}

static bool reuse(const Opening *opening, CorpusFile *file) {
    const char *path = opening->entry.text;
    Listener listener = opening->request.listener;
    if (!opening->has_entry || opening->request.rebuild || !path_is_file(path)) {
        return false;
    }
    if (!corpus_file_load(path, &opening->key, tokenizer_size(opening->request.tokenizer), file)) {
        event_note(listener, "%s: the cached tokens are damaged or unreadable, so they are rebuilt",
                   path);
        return false;
    }
    utimensat(AT_FDCWD, path, NULL, 0); /* the sweep goes by the time of the last use */
    saved_warnings_replay(file->warnings, &opening->files, listener);
    return true;
}

static void warn_not_kept(const Opening *opening, const char *cause) {
    event_warning(opening->request.listener,
                  "%s; the tokens are not cached for later runs, unless --cache_dir names another "
                  "folder",
                  cause);
}

static bool open_drafts(Opening *opening, Draft *drafts, Error *error) {
    Path *folder = &opening->folder;
    if (!opening->has_folder ||
        !draft_open(&drafts[DRAFT_RESULT], folder, opening->has_entry, &opening->folder_problem)) {
        warn_not_kept(opening, opening->folder_problem.message);
        opening->has_entry = false;
        const char *temporary = string_from_environment("TMPDIR");
        if (!path_format(folder, error, "%s", temporary ? temporary : "/tmp") ||
            !draft_open(&drafts[DRAFT_RESULT], folder, false, error)) {
            return false;
        }
    }
    return draft_open(&drafts[DRAFT_STARTS], folder, false, error) &&
           draft_open(&drafts[DRAFT_FILLED_ROWS], folder, false, error);
}

static bool fill_drafts(const Opening *opening, Draft *drafts, CorpusFile *file, Error *error) {
    const CorpusRequest *request = &opening->request;
    CorpusWriter *writer =
        corpus_writer_new(drafts[DRAFT_RESULT].stream, drafts[DRAFT_STARTS].stream,
                          drafts[DRAFT_FILLED_ROWS].stream, error);
    if (!writer) {
        return false;
    }
    SavedWarnings warnings = {.files = &opening->files, .listener = request->listener};
    bool ok = corpus_tokenize(request, saved_warnings_recorder(&warnings),
                              corpus_extent(&opening->files), writer, error) &&
              (!warnings.text.failed || FAIL_MEMORY(error)) &&
              corpus_writer_finish(writer, &opening->key, bytes_text(&warnings.text), file, error);
    bytes_free(&warnings.text);
    corpus_writer_free(writer);
    return ok;
}

/* This run has its tokens either way. Of two runs that race, the later replaces an equal file. */
static void publish(const Opening *opening, Draft *draft) {
    Error problem;
    if (corpus_stamp(&opening->files) != opening->stamp) {
        event_warning(opening->request.listener,
                      "a data file changed while it was read, so its tokens are not cached");
    } else if (!draft_publish(draft, &opening->entry, &problem)) {
        warn_not_kept(opening, problem.message);
    }
}

static bool build(Opening *opening, CorpusFile *file, Error *error) {
    Draft drafts[DRAFT_COUNT] = {0};
    bool ok = open_drafts(opening, drafts, error) && fill_drafts(opening, drafts, file, error);
    if (ok && opening->has_entry) {
        publish(opening, &drafts[DRAFT_RESULT]);
    }
    for (size_t i = 0; i < DRAFT_COUNT; i++) {
        draft_close(&drafts[i]);
    }
    return ok;
}

static bool reuse_or_build(Opening *opening, CorpusFile *file, Error *error) {
    bool is_reused = reuse(opening, file);
    if (opening->has_folder) {
        corpus_folder_sweep(&opening->folder);
    }
    return is_reused || build(opening, file, error);
}

Corpus *corpus_open(CorpusRequest request, Error *error) {
    Opening opening = {.request = request};
    Corpus *corpus = calloc(1, sizeof *corpus);
    bool ok = (corpus || FAIL_MEMORY(error)) &&
              file_list_expand(request.files, &opening.files, error) &&
              find_entry(&opening, error) && reuse_or_build(&opening, &corpus->file, error);
    file_list_free(&opening.files);
    if (!ok) {
        corpus_close(corpus);
        return NULL;
    }
    return corpus;
}

void corpus_close(Corpus *corpus) {
    if (corpus) {
        file_unmap(&corpus->file.mapping);
        free(corpus);
    }
}

CorpusRows corpus_rows(const Corpus *corpus) {
    return corpus->file.rows;
}
