/* What the readers behind first_message_read() share. */
#pragma once

#include "helpers/net/cursor.h"
#include "helpers/net/first_message.h"

enum {
    FIRST_MESSAGE_HOST_SIZE = sizeof(((struct first_message *)0)->host)
};

enum first_message_result first_message_read_tls(struct packet_cursor input,
                                                 struct first_message *parsed);
enum first_message_result first_message_read_http(struct packet_cursor input,
                                                  struct first_message *parsed);

/* Each writes the one spelling of `text`, or returns false if it is not of that form. */
bool first_message_name_or_ipv4(struct packet_cursor text, char host[FIRST_MESSAGE_HOST_SIZE]);
bool first_message_ipv6(struct packet_cursor text, char host[FIRST_MESSAGE_HOST_SIZE]);
