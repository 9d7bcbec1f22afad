/* Every concave corner of the shape needs a cut, and a chord, which joins two, serves both. So the
 * fewest rectangles come from the most chords that do not meet: a largest independent set of a
 * bipartite graph, which a largest matching gives by König's theorem.
 *
 * Point (x, y) is the top left corner of core (x, y). */
#include "chip/cover.h"

enum { ACROSS, DOWN };

typedef struct {
    int line, from, to; /* across: y, and a range of x. Down: x, and a range of y */
    int partner;        /* in the matching, or -1 */
    bool is_reached;
} chord;

typedef struct {
    const bool *cores;
    int width, height;
    TW_LIST(chord) chords[2];
    bool *cuts[2]; /* for each point, whether a cut leaves it in that direction */
} shape;

static bool has(const shape *s, int x, int y) {
    return x >= 0 && y >= 0 && x < s->width && y < s->height && s->cores[y * s->width + x];
}

/* These four see the shape along a direction: `at` runs along a line. */
static bool beside(const shape *s, int way, int line, int at) {
    return way == ACROSS ? has(s, at, line) : has(s, line, at);
}

static bool is_inside(const shape *s, int way, int line, int at) {
    return beside(s, way, line - 1, at) && beside(s, way, line, at);
}

static bool is_concave(const shape *s, int way, int line, int at) {
    return beside(s, way, line - 1, at - 1) + beside(s, way, line - 1, at) +
               beside(s, way, line, at - 1) + beside(s, way, line, at) ==
           3;
}

static bool *cut(const shape *s, int way, int line, int at) {
    return &s->cuts[way][way == ACROSS ? line * (s->width + 1) + at : at * (s->width + 1) + line];
}

static void find_chords(tw_arena *arena, shape *s, int way) {
    int lines = way == ACROSS ? s->height : s->width, length = way == ACROSS ? s->width : s->height;
    for (int line = 1; line < lines; line++)
        for (int from = 1; from < length; from++) {
            int to = from;
            while (is_concave(s, way, line, from) && is_inside(s, way, line, to))
                to++;
            if (to > from && is_concave(s, way, line, to))
                TW_PUSH(arena, s->chords[way], (chord){line, from, to, .partner = -1});
        }
}

static bool meet(const chord *a, const chord *b) {
    return a->from <= b->line && b->line <= a->to && b->from <= a->line && a->line <= b->to;
}

/* Marks what alternating paths reach from a chord across, and matches it if one ends free. */
static bool augment(shape *s, int index) {
    chord *across = &s->chords[ACROSS].items[index];
    across->is_reached = true;
    for (int i = 0; i < s->chords[DOWN].count; i++) {
        chord *down = &s->chords[DOWN].items[i];
        if (down->is_reached || !meet(across, down))
            continue;
        down->is_reached = true;
        if (down->partner < 0 || augment(s, down->partner)) {
            down->partner = index;
            across->partner = i;
            return true;
        }
    }
    return false;
}

static bool grow_matching(shape *s) {
    for (int way = ACROSS; way <= DOWN; way++)
        for (int i = 0; i < s->chords[way].count; i++)
            s->chords[way].items[i].is_reached = false;
    for (int i = 0; i < s->chords[ACROSS].count; i++)
        if (s->chords[ACROSS].items[i].partner < 0 && augment(s, i))
            return true;
    return false;
}

/* The last search, which fails, reaches the chords across that are wanted, and those down that are
 * not. */
static void cut_chords(shape *s) {
    while (grow_matching(s))
        continue;
    for (int way = ACROSS; way <= DOWN; way++)
        for (int i = 0; i < s->chords[way].count; i++) {
            const chord *each = &s->chords[way].items[i];
            for (int at = each->from; each->is_reached == (way == ACROSS) && at < each->to; at++)
                *cut(s, way, each->line, at) = true;
        }
}

static bool is_on_cut(const shape *s, int way, int line, int at) {
    return *cut(s, way, line, at) || *cut(s, way, line, at - 1);
}

/* A corner that no chord serves is cut across, up to the next cut or the edge. */
static void cut_corner(shape *s, int x, int y) {
    if (!is_concave(s, ACROSS, y, x) || is_on_cut(s, ACROSS, y, x))
        return;
    int step = is_inside(s, ACROSS, y, x) ? 1 : -1;
    for (; is_inside(s, ACROSS, y, x - (step < 0)) && !is_on_cut(s, DOWN, x, y); x += step)
        *cut(s, ACROSS, y, x - (step < 0)) = true;
}

static bool joins_left(const shape *s, int x, int y) {
    return is_inside(s, DOWN, x, y) && !*cut(s, DOWN, x, y);
}

static bool joins_above(const shape *s, int x, int y) {
    return is_inside(s, ACROSS, y, x) && !*cut(s, ACROSS, y, x);
}

tw_rectangles tw_cover(tw_arena *arena, const bool *cores, int width, int height) {
    shape s = {.cores = cores, .width = width, .height = height};
    for (int way = ACROSS; way <= DOWN; way++) {
        s.cuts[way] = TW_NEW(arena, bool, (int64_t)(width + 1) * (height + 1));
        find_chords(arena, &s, way);
    }
    cut_chords(&s);
    for (int y = 1; y < height; y++)
        for (int x = 1; x < width; x++)
            cut_corner(&s, x, y);

    tw_rectangles cover = {0};
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) {
            if (!has(&s, x, y) || joins_left(&s, x, y) || joins_above(&s, x, y))
                continue;
            tw_rectangle piece = {x, y, x, y};
            while (joins_left(&s, piece.x1 + 1, y))
                piece.x1++;
            while (joins_above(&s, x, piece.y1 + 1))
                piece.y1++;
            TW_PUSH(arena, cover, piece);
        }
    return cover;
}
