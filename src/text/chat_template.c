/* Each request and each reply is a line of JSON; python/packtrain/_chat.py is the other side. */
#include "text/chat_template.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/json.h"
#include "base/stop.h"
#include "base/strings.h"
#include "text/tokenizer_private.h"

enum { MOST_ARGUMENTS = 8 };

struct ChatTemplate {
    pid_t child;
    FILE *replies; /* on a socket that also takes the requests, as a pipe would raise SIGPIPE */
    char *line;
    size_t capacity;
};

/* A new reference to a string or to a list of named templates, or NULL. */
static json_t *own_source(const Tokenizer *tokenizer) {
    const Bytes *content = tokenizer->saved.content;
    if (content[FILE_CHAT_TEMPLATE].data) {
        return json_string(content[FILE_CHAT_TEMPLATE].data);
    }
    json_t *settings = json_loadb(bytes_text(&content[FILE_SETTINGS]), content[FILE_SETTINGS].size,
                                  JSON_ALLOW_NUL, NULL);
    json_t *source = json_object_get(settings, "chat_template");
    source = json_is_string(source) || json_is_array(source) ? json_incref(source) : NULL;
    json_decref(settings);
    return source;
}

static int spawn(const char **arguments, int socket, pid_t *child) {
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause == 0) {
        cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
        cause = cause ? cause : posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
        cause = cause ? cause
                      : posix_spawn(child, arguments[0], &actions, NULL, (char *const *)arguments,
                                    environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    return cause;
}

static bool start(ChatTemplate *template, Error *error) {
    const char *spelled = string_from_environment("PACKTRAIN_CHAT_RENDERER");
    json_t *command = spelled ? json_loads(spelled, 0, NULL) : NULL;
    const char *arguments[MOST_ARGUMENTS + 1] = {0};
    for (size_t i = 0; i < MOST_ARGUMENTS; i++) {
        arguments[i] = json_string_at(command, i);
    }
    int ends[2];
    bool ok = (arguments[0] ||
               FAIL_INPUT(error, "a chat template is Jinja, which only packtrain's Python package "
                                 "renders; install that with pip, and use its `packtrain` command "
                                 "(docs/install.md)")) &&
              (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ||
               FAIL_RUN(error, "cannot render chats: %s", strerror(errno)));
    if (ok) {
        int cause = spawn(arguments, ends[1], &template->child);
        close(ends[1]);
        template->child = cause == 0 ? template->child : 0;
        template->replies = cause == 0 ? fdopen(ends[0], "r") : NULL;
        ok = template->replies || FAIL_RUN(error, "cannot start %s to render chats: %s",
                                           arguments[0], strerror(cause ? cause : errno));
        if (!ok) {
            close(ends[0]);
        }
    }
    json_decref(command);
    return ok;
}

static bool send_all(int socket, const char *data, size_t size) {
    while (size > 0) {
        ssize_t sent = send(socket, data, size, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        data += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

/* Takes the request over, and returns a new reference to the reply. */
static json_t *ask(ChatTemplate *template, json_t *request, Error *error) {
    char *line = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (!line) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    size_t size = strlen(line);
    line[size] = '\n';
    bool is_answered = send_all(fileno(template->replies), line, size + 1) &&
                       getline(&template->line, &template->capacity, template->replies) > 0;
    free(line);
    json_t *reply = is_answered ? json_loads(template->line, JSON_ALLOW_NUL, NULL) : NULL;
    const char *problem = json_string_value(json_object_get(reply, "error"));
    if (!stop_check(error) ||
        !(reply || FAIL_RUN(error, "the process that renders the chat template has ended")) ||
        !(!problem || FAIL_INPUT(error, "%s", problem))) {
        json_decref(reply);
        return NULL;
    }
    return reply;
}

ChatTemplate *chat_template_open(const Tokenizer *tokenizer, const char *source, Error *error) {
    json_t *chosen = source ? json_string(source) : own_source(tokenizer);
    ChatTemplate *template = calloc(1, sizeof *template);
    bool ok = (template || FAIL_MEMORY(error)) &&
              (chosen || FAIL_INPUT(error, "the model has no chat template in UTF-8; use a chat "
                                           "model, or give one with --chat_template_path")) &&
              start(template, error);
    json_t *reply =
        ok ? ask(template,
                 json_pack("{s:O, s:O}", "source", chosen, "tokens", tokenizer->named_tokens),
                 error)
           : NULL;
    if (!reply) {
        chat_template_close(template);
        template = NULL;
    }
    json_decref(reply);
    json_decref(chosen);
    return template;
}

void chat_template_close(ChatTemplate *template) {
    if (!template) {
        return;
    }
    if (template->child > 0) { /* it has nothing to save, and a fork may hold the socket open */
        kill(template->child, SIGKILL);
        while (waitpid(template->child, NULL, 0) < 0 && errno == EINTR) {
        }
    }
    if (template->replies) {
        fclose(template->replies);
    }
    free(template->line);
    free(template);
}

bool chat_template_render(ChatTemplate *template, Chat chat, Bytes *text, Bytes *turns,
                          Error *error) {
    json_t *reply = ask(template,
                        json_pack("{s:O, s:O?, s:b, s:b}", "messages", chat.messages, "arguments",
                                  chat.arguments, "add_generation_prompt",
                                  chat.adds_generation_prompt, "wants_turns", turns != NULL),
                        error);
    if (!reply) {
        return false;
    }
    const json_t *rendered = json_object_get(reply, "text");
    bytes_append(text, json_string_value(rendered), json_string_length(rendered));
    size_t index = 0;
    json_t *turn = NULL;
    json_array_foreach (turns ? json_object_get(reply, "turns") : NULL, index, turn) {
        TextSpan span = {(size_t)json_integer_value(json_array_get(turn, 0)),
                         (size_t)json_integer_value(json_array_get(turn, 1))};
        BYTES_PUSH(turns, TextSpan, span);
    }
    json_decref(reply);
    return !(text->failed || (turns && turns->failed)) || FAIL_MEMORY(error);
}
