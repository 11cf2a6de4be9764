/* The part of the tree that a run has touched. */
#include "undo/store/ledger.h"

#include <limits.h>

#include "base/array.h"
#include "base/open.h"
#include "base/text.h"

struct slot_key {
    int64_t folder;
    char name[NAME_MAX];
};

/* Returns the length of the key, or 0 if no file can have the name. */
static size_t make_key(struct slot_key *key, const struct item *folder, const char *name)
{
    size_t length = strlen(name);

    if (length > NAME_MAX || strchr(name, '/') || (length <= 2 && strspn(name, ".") == length))
        return 0;
    key->folder = folder->id;
    memcpy(key->name, name, length);
    return sizeof key->folder + length;
}

struct slot *ledger_find(const struct ledger *ledger, const struct item *folder, const char *name)
{
    struct slot_key key;
    size_t length = make_key(&key, folder, name);

    return length ? map_find(&ledger->names, &key, length) : NULL;
}

static struct state take_state(struct state *state)
{
    struct state taken = *state;

    *state = (struct state){0};
    return taken;
}

static struct item *add_item(struct ledger *ledger, struct state *state)
{
    struct item *item = must_allocate(1, sizeof *item);

    ledger->items = array_grow(ledger->items, ledger->item_count, sizeof(struct item *));
    ledger->items[ledger->item_count++] = item;
    item->id = (int64_t)ledger->item_count;
    item->storage = (struct storage){.part = ledger->part, .number = item->id};
    item->before = take_state(state);
    return item;
}

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.names.value_size = sizeof(struct slot),
                              .actors.value_size = sizeof(struct actor)};
    add_item(ledger, &(struct state){.mode = S_IFDIR});
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->item_count; i++) {
        state_free(&ledger->items[i]->before);
        free(ledger->items[i]->loss);
        free(ledger->items[i]);
    }
    for (size_t i = 0; i < ledger->slot_count; i++) {
        state_free(&ledger->slots[i]->after);
        free(ledger->slots[i]->name);
        free(ledger->slots[i]->shared);
        free(ledger->slots[i]->staged);
    }
    map_free(&ledger->actors);
    map_free(&ledger->names);
    free(ledger->items);
    free(ledger->slots);
    free(ledger->workspace);
    free(ledger->stopped);
    *ledger = (struct ledger){0};
}

static struct item *item_numbered(const struct ledger *ledger, int64_t id)
{
    return id > 0 && (size_t)id <= ledger->item_count ? ledger->items[id - 1] : NULL;
}

static struct slot *slot_numbered(const struct ledger *ledger, int64_t id)
{
    return id > 0 && (size_t)id <= ledger->slot_count ? ledger->slots[id - 1] : NULL;
}

void ledger_put(struct slot *slot, struct item *item)
{
    if (slot->now && slot->now->place == slot)
        slot->now->place = NULL;
    slot->now = item;
    if (item_is_folder(item))
        item->place = slot;
}

char *ledger_path(const struct ledger *ledger, const struct slot *slot)
{
    char text[LONGEST_PATH];
    size_t start = sizeof text;

    for (; slot && strlen(slot->name) < start; slot = slot->folder->place) {
        start -= strlen(slot->name);
        memcpy(text + start, slot->name, strlen(slot->name));
        text[--start] = '/';
        if (slot->folder == ledger->items[0])
            return must_copy_bytes(text + start, sizeof text - start);
    }
    return NULL;
}

bool ledger_can_predate(const struct item *folder)
{
    for (int depth = 0; folder->made; folder = folder->place->folder)
        if (!folder->place || folder->place->before || ++depth > LONGEST_PATH)
            return false;
    return true;
}

/* Someone else has put a file in a folder that the run made, so the folder must outlast an undo. */
static void predate(struct item *folder)
{
    for (; folder->made; folder = folder->place->folder) {
        folder->made = false;
        folder->homes = 1;
        folder->place->before = folder;
    }
}

/* Whether what a note says was found in the folder can have been there. */
static bool is_plausible(const struct ledger *ledger, const struct item *folder,
                         const struct note *note)
{
    const struct item *item = item_numbered(ledger, note->item);

    return (!note->item || (item && !item_is_folder(item))) &&
           (!state_is(&note->state, S_IFLNK) || note->state.target) &&
           ((!item && !note->state.mode) || ledger_can_predate(folder));
}

static void furnish(struct ledger *ledger, struct slot *slot, struct note *note)
{
    slot->before = note->item         ? item_numbered(ledger, note->item)
                   : note->state.mode ? add_item(ledger, &note->state)
                                      : NULL;
    ledger_put(slot, slot->before);
    if (slot->before) {
        slot->before->homes++;
        slot->before->entered_us = note->time_us;
        predate(slot->folder);
    }
}

static bool apply_name(struct ledger *ledger, struct note *note)
{
    struct item *folder = item_numbered(ledger, note->to);
    struct slot_key key;
    size_t length = item_is_folder(folder) && note->text ? make_key(&key, folder, note->text) : 0;

    if (!length || map_find(&ledger->names, &key, length) || ledger->slot_count == MOST_SLOTS ||
        !is_plausible(ledger, folder, note))
        return false;

    struct slot *slot = map_add(&ledger->names, &key, length);
    ledger->slots = array_grow(ledger->slots, ledger->slot_count, sizeof(struct slot *));
    ledger->slots[ledger->slot_count++] = slot;
    *slot = (struct slot){.id = (int64_t)ledger->slot_count,
                          .folder = folder,
                          .name = take_pointer(&note->text),
                          .next = folder->slots};
    folder->slots = slot;
    furnish(ledger, slot, note);
    return true;
}

bool ledger_can_restat(const struct slot *slot)
{
    return !slot->actor && slot->now == slot->before && !item_is_folder(slot->now) &&
           (!slot->now || slot->now->homes == 1);
}

static bool apply_again(struct ledger *ledger, struct note *note)
{
    struct slot *slot = slot_numbered(ledger, note->slot);

    if (!slot || !ledger_can_restat(slot) || !is_plausible(ledger, slot->folder, note))
        return false;
    if (slot->before)
        slot->before->homes--;
    furnish(ledger, slot, note);
    return true;
}

/* Each is kept once, however often processes take turns. Its program lies in its key. */
static const struct actor *actor_in(struct ledger *ledger, const struct note *note)
{
    AUTO_FREE char *key = must_format("%d,%u %s", (pid_t)note->pid, (uint32_t)note->step,
                                      note->text ? note->text : "");
    struct actor *actor = map_add(&ledger->actors, key, strlen(key) + 1);
    const char *kept = map_key(&ledger->actors, actor);

    *actor = (struct actor){(pid_t)note->pid, strchr(kept, ' ') + 1, (uint32_t)note->step};
    return actor;
}

static bool apply_content(struct ledger *ledger, struct note *note)
{
    static const enum content contents[NOTE_COUNT] = {
        [NOTE_COPIED] = CONTENT_COPIED,
        [NOTE_LINKED] = CONTENT_LINKED,
        [NOTE_LOST] = CONTENT_LOST,
        [NOTE_RELEASED] = CONTENT_UNTOUCHED,
    };
    struct item *item = item_numbered(ledger, note->item);

    if (!item || !state_is(&item->before, S_IFREG) || (note->op == NOTE_LOST && !note->text))
        return false;
    item->content = contents[note->op];
    if (note->op == NOTE_COPIED)
        item->before.size = note->state.size;
    free(item->loss);
    item->loss = take_pointer(&note->text);
    return true;
}

static bool apply_to_item(struct item *item, enum note_op op)
{
    if (!item)
        return false;
    item->handled |= op == NOTE_HANDLED;
    item->torn |= op == NOTE_TORN;
    item->extended |= op == NOTE_EXTENDED;
    return true;
}

static bool apply_move(struct ledger *ledger, struct note *note)
{
    struct slot *from = slot_numbered(ledger, note->slot);
    struct slot *to = note->op == NOTE_REMOVE ? from : slot_numbered(ledger, note->to);

    if (!from || !to || (note->op == NOTE_LINK && item_is_folder(from->now)))
        return false;

    struct item *moving = from->now, *displaced = to->now;
    ledger->move =
        (struct move){{from, to}, {moving, displaced}, {from->actor, to->actor}, note->state.inode};
    ledger_put(to, NULL);
    if (note->op != NOTE_LINK) {
        ledger_put(from, note->op == NOTE_EXCHANGE ? displaced : NULL);
        from->actor = ledger->actor;
    }
    if (note->op != NOTE_REMOVE)
        ledger_put(to, moving);
    to->actor = ledger->actor;
    from->private |= note->op == NOTE_EXCHANGE && to->private;
    to->private |= from->private;
    return true;
}

static bool apply_cancel(const struct move *move)
{
    if (!move->slots[0])
        return false;
    ledger_put(move->slots[0], NULL);
    ledger_put(move->slots[1], NULL);
    for (int i = 0; i < 2; i++) {
        ledger_put(move->slots[i], move->items[i]);
        move->slots[i]->actor = move->actors[i];
    }
    return true;
}

static bool apply_to_slot(struct ledger *ledger, struct note *note)
{
    struct slot *slot = slot_numbered(ledger, note->slot);

    if (!slot || (note->op == NOTE_FOLDER && !state_is(&note->state, S_IFDIR)))
        return false;
    if (note->op == NOTE_FOLDER) {
        ledger_put(slot, add_item(ledger, &note->state));
        slot->now->made = true;
    } else if (note->op == NOTE_TOUCH) {
        slot->actor = ledger->actor;
    } else if (note->op == NOTE_REFUSED) {
        slot->actor = note->text ? actor_in(ledger, note) : NULL;
    } else if (note->op == NOTE_PRIVATE) {
        slot->private = true;
    } else if (note->op == NOTE_SHARED || note->op == NOTE_STAGED) {
        char **text = note->op == NOTE_SHARED ? &slot->shared : &slot->staged;

        free(*text);
        *text = take_pointer(&note->text);
    } else if (note->op == NOTE_AGENTS) {
        slot->agents = true;
    } else if (note->op == NOTE_CARRIED) {
        slot->carried = true;
    } else if (note->op == NOTE_KEPT) {
        slot->kept = (struct storage){.number = note->offset + 1, .size = note->count};
    } else if (note->op == NOTE_SAME) {
        slot->same_content = true;
    } else {
        state_free(&slot->after);
        slot->after = take_state(&note->state);
    }
    return true;
}

static bool set_once(char **text, struct note *note)
{
    if (*text || !note->text)
        return false;
    *text = take_pointer(&note->text);
    return true;
}

bool ledger_apply(struct ledger *ledger, struct note *note)
{
    const struct move move = ledger->move;

    /* These are for the index in history.h. */
    if (note->op == NOTE_STEP || note->op == NOTE_TALLY)
        return true;
    if (ledger->ended_us || (note->op == NOTE_BEGIN) == (ledger->workspace != NULL))
        return false;
    /* A long copy or a call that waits holds no lock, and can finish in the middle of a move. */
    if (note->op != NOTE_COPIED && note->op != NOTE_LOST && note->op != NOTE_REFUSED &&
        note->op != NOTE_SHARED)
        ledger->move = (struct move){0};

    switch (note->op) {
    case NOTE_BEGIN:
        ledger->part = note->part;
        return set_once(&ledger->workspace, note) && ledger->workspace[0] == '/';
    case NOTE_BY:
        ledger->actor = actor_in(ledger, note);
        return true;
    case NOTE_NAME:
        return apply_name(ledger, note);
    case NOTE_AGAIN:
        return apply_again(ledger, note);
    case NOTE_COPIED ... NOTE_RELEASED:
        return apply_content(ledger, note);
    case NOTE_HANDLED:
    case NOTE_TORN:
    case NOTE_EXTENDED:
        return apply_to_item(item_numbered(ledger, note->item), note->op);
    case NOTE_REMOVE ... NOTE_LINK:
        return apply_move(ledger, note);
    case NOTE_CANCEL:
        return apply_cancel(&move);
    case NOTE_STOP:
        return set_once(&ledger->stopped, note);
    case NOTE_END:
        ledger->ended_us = note->time_us;
        ledger->late = note->late;
        return note->time_us > 0;
    default:
        return apply_to_slot(ledger, note);
    }
}
