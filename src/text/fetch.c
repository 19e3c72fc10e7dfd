#include "base/files.h"
#include "text/classes/classes.h"
#include "text/tokenizer.h"

static bool can_name_class(TokenizerFile file) {
    return file == FILE_SETTINGS || file == FILE_MODEL_CONFIG;
}

bool tokenizer_fetch(const char *folder, FetchFile *fetch, void *context, Error *error) {
    TokenizerFolder naming = {.path = folder};
    bool ok = true;
    for (TokenizerFile file = 0; ok && file < FILE_COUNT; file++) {
        ok = !can_name_class(file) || (fetch(context, TOKENIZER_FILES[file], error) &&
                                       tokenizer_folder_read_file(&naming, file, error));
    }
    for (TokenizerFile file = 0; ok && file < FILE_COUNT; file++) {
        Path path;
        ok = path_format(&path, error, "%s/%s", folder, TOKENIZER_FILES[file]);
        if (ok && !can_name_class(file) &&
            (!class_rules_out(&naming, file) || path_is_file(path.text))) {
            ok = fetch(context, TOKENIZER_FILES[file], error);
        }
    }
    tokenizer_folder_free(&naming);
    return ok;
}
