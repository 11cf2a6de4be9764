/* Records in formats that other tools read. */
#pragma once

#include "audit/entry.h"

enum {
    EXPORT_LINE_LIMIT = 512 << 20 /* escaping can make the longest record several times as long */
};

/* What an export carries from one record to the next. It starts zeroed. */
struct exporter {
    struct buffer run, host, version; /* from the start record, as they will be written */
    struct buffer text, escaped;      /* room to work in */
};

#define AUTO_EXPORTER CLEANUP(exporter_free)

static inline void exporter_free(struct exporter *exporter)
{
    buffer_free(&exporter->run);
    buffer_free(&exporter->host);
    buffer_free(&exporter->version);
    buffer_free(&exporter->text);
    buffer_free(&exporter->escaped);
}

/* Each adds one line, with its end. */
void export_csv_heading(struct buffer *out);
void export_csv(struct exporter *exporter, const struct entry *entry, struct buffer *out);
void export_ocsf(struct exporter *exporter, const struct entry *entry, struct buffer *out);
