/* Finds a corpus in the cache, or builds it and puts it there. */
#include "data/corpus/corpus.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "data/corpus/saved_warnings.h"
#include "data/corpus/tokenize.h"

typedef struct {
    CorpusRequest request;
    FileList files;
    uint64_t stamp; /* of the files, from before they were hashed */
    Digest key;
    CorpusExtent extent;
    bool has_folder;
    Error folder_problem; /* without a folder */
    Path folder;
    bool has_entry; /* whether the tokens have a place in the cache */
    Path entry;
} Opening;

static bool find_entry(Opening *opening, Error *error) {
    opening->has_folder =
        corpus_folder_find(opening->request.cache_dir, &opening->folder, &opening->folder_problem);
    opening->has_entry = opening->has_folder && corpus_can_have_key(&opening->files);
    opening->stamp = corpus_stamp(&opening->files);
    return !opening->has_entry ||
           (corpus_key(&opening->files, &opening->request, &opening->key, &opening->extent,
                       error) &&
            corpus_folder_entry(&opening->folder, &opening->key, &opening->entry, error));
}

static bool reuse(const Opening *opening, Corpus *corpus) {
    const char *path = opening->entry.text;
    Listener listener = opening->request.listener;
    if (!opening->has_entry || opening->request.rebuild || !path_is_file(path)) {
        return false;
    }
    if (!corpus_file_load(path, &opening->key, tokenizer_size(opening->request.tokenizer),
                          corpus)) {
        event_note(listener, "%s: the cached tokens are damaged or unreadable, so they are rebuilt",
                   path);
        return false;
    }
    utimensat(AT_FDCWD, path, NULL, 0); /* the sweep goes by the time of the last use */
    saved_warnings_replay(corpus->warnings, &opening->files, listener);
    return true;
}

static void warn_not_kept(const Opening *opening, const char *cause) {
    event_warning(opening->request.listener,
                  "%s; the tokens are not cached for later runs, unless --cache_dir names another "
                  "folder",
                  cause);
}

static bool open_drafts(Opening *opening, CorpusWriter *writer, Error *error) {
    Path *folder = &opening->folder;
    if (!opening->has_folder ||
        !draft_open(&writer->result, folder, opening->has_entry, &opening->folder_problem)) {
        warn_not_kept(opening, opening->folder_problem.message);
        opening->has_entry = false;
        const char *temporary = string_from_environment("TMPDIR");
        if (!path_format(folder, error, "%s", temporary ? temporary : "/tmp") ||
            !draft_open(&writer->result, folder, false, error)) {
            return false;
        }
    }
    return draft_open(&writer->starts, folder, false, error) &&
           draft_open(&writer->filled_rows, folder, false, error);
}

static bool fill_drafts(const Opening *opening, CorpusWriter *writer, Corpus *corpus,
                        Error *error) {
    const CorpusRequest *request = &opening->request;
    SavedWarnings warnings = {.files = &opening->files, .listener = request->listener};
    corpus_writer_start(writer);
    bool ok =
        corpus_tokenize(request, saved_warnings_recorder(&warnings), opening->extent, writer,
                        error) &&
        (!warnings.text.failed || FAIL_MEMORY(error)) &&
        corpus_writer_finish(writer, &opening->key, bytes_text(&warnings.text), corpus, error);
    bytes_free(&warnings.text);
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

static bool build(Opening *opening, Corpus *corpus, Error *error) {
    CorpusWriter writer = {0};
    bool ok = open_drafts(opening, &writer, error) && fill_drafts(opening, &writer, corpus, error);
    if (ok && opening->has_entry) {
        publish(opening, &writer.result);
    }
    draft_close(&writer.result);
    draft_close(&writer.starts);
    draft_close(&writer.filled_rows);
    return ok;
}

bool corpus_open(CorpusRequest request, Corpus *corpus, Error *error) {
    Opening opening = {.request = request};
    bool ok = file_list_expand(request.files, &opening.files, error) && find_entry(&opening, error);
    bool is_reused = ok && reuse(&opening, corpus);
    if (ok && opening.has_folder) {
        corpus_folder_sweep(&opening.folder);
    }
    ok = ok && (is_reused || build(&opening, corpus, error));
    file_list_free(&opening.files);
    return ok;
}
