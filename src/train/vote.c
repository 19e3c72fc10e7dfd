#include "train/vote.h"

bool vote_any(Hosts *hosts, bool *wish, Error *error) {
    Bytes ballot = {0};
    bytes_printf(&ballot, "%d", *wish);
    bool is_unanimous = hosts_agree(hosts, &ballot, "the hosts differ", error);
    bytes_free(&ballot);
    *wish |= !is_unanimous;
    return is_unanimous || error->kind == ERROR_INPUT;
}
