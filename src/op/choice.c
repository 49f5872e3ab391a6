/* Choosing the cheapest solver for a node, and running it. */
#include "base/size.h"
#include "base/status.h"
#include "op/solver.h"
#include "op/tensor.h"
#include "runtime/stream.h"

#include <string.h>

static const char *prepare(const solver *row, const node *n, const stream_settings *on, bool exact_only,
                           solution *s)
{
    if (exact_only && row->may_give_way)
        return "it cannot work in place";
    s->solver = row;
    s->gpu = on->gpu;
    s->forced = on->forced_solver[0] != '\0' && strcmp(on->forced_solver, row->name) == 0;
    s->blocks = false;
    s->workers = on->threads;
    s->seconds = 0;
    s->workspace_bytes = s->packed_bytes = 0;
    return row->prepare(n, s);
}

static size_t workspace_of(const node *n, const solution *s)
{
    return s->workspace_bytes +
           (s->packed_bytes > 0 && !n->inputs[1].constant ? whole_lines(s->packed_bytes) : 0);
}

static void reserve_workspace(const node *n, const solution *s, choice *c)
{
    if (workspace_of(n, s) > c->workspace_bytes)
        c->workspace_bytes = workspace_of(n, s);
}

static pumice_status cheapest(const node *n, const stream_settings *on, bool exact_only, bool must_pack,
                              choice *c, solution *best)
{
    const char *reason = "it has no solver";
    bool found = false;
    for (const solver *const *row = solvers_on(n->op, on->gpu); *row != NULL; row++) {
        solution other;
        const char *declined = prepare(*row, n, on, exact_only, found ? &other : best);
        if (declined == NULL && must_pack && (found ? &other : best)->packed_bytes == 0)
            declined = "it needs the constant that the plan replaces";
        /* The batch sways the choice, but must not sway the workspace. Memory that is not used is not
         * touched. */
        if (declined == NULL && n->op->images_are_independent)
            reserve_workspace(n, found ? &other : best, c);
        if (declined != NULL)
            reason = declined;
        else if (found && other.seconds < best->seconds)
            *best = other;
        else
            found = true;
        if (found && best->seconds < 2e-7 && !n->op->images_are_independent && on->gpu == NULL)
            break; /* looking further would take longer than it could save */
    }
    return found ? PUMICE_OK : fail(PUMICE_UNSUPPORTED, "%s: no solver applies: %s", n->op->name, reason);
}

static const solver *find_solver(const op_row *op, const stream_settings *on)
{
    const char *name = on->forced_solver;
    if (name[0] == '\0' || op->opaque)
        return NULL;
    for (const solver *const *row = solvers_on(op, on->gpu); *row != NULL; row++)
        if (strcmp((*row)->name, name) == 0)
            return *row;
    return strcmp(name, reference_solver.name) == 0 ? &reference_solver : NULL;
}

pumice_status choice_make(pumice_stream *stream, const node *n, bool in_place, choice *c)
{
    c->count = c->first = 0;
    c->workspace_bytes = c->packed_bytes = 0;
    if (!n->op->opaque && tensor_count(&n->output) == 0)
        return PUMICE_OK;

    const stream_settings *settings = stream_settings_of(stream);
    const solver *forced = find_solver(n->op, settings);
    if (forced == NULL) {
        TRY(cheapest(n, settings, in_place, false, c, &c->solutions[0]));
    } else {
        const char *declined = prepare(forced, n, settings, in_place, &c->solutions[0]);
        if (declined != NULL)
            return fail(PUMICE_UNSUPPORTED, "%s: solver %s declines: %s", n->op->name, forced->name,
                        declined);
    }
    c->count = c->solutions[0].solver->may_give_way ? 2 : 1;
    if (c->count == 2)
        TRY(cheapest(n, settings, true, n->inputs[1].constant, c, &c->solutions[1]));

    for (int i = 0; i < c->count; i++) {
        const solution *s = &c->solutions[i];
        reserve_workspace(n, s, c);
        if (s->packed_bytes > 0 && n->inputs[1].constant)
            c->packed_bytes += whole_lines(s->packed_bytes);
    }

    return PUMICE_OK;
}

/* Where a solution's form of a constant starts. */
static size_t packed_offset(const choice *c, int i)
{
    return i == 0 ? 0 : whole_lines(c->solutions[0].packed_bytes);
}

pumice_status choice_pack(pumice_stream *stream, const node *n, choice *c, void *packed)
{
    for (int i = 0; i < c->count && c->packed_bytes > 0; i++) {
        const solution *s = &c->solutions[i];
        const pumice_status status = s->solver->pack(stream, n, s, (char *)packed + packed_offset(c, i));
        if (status == SOLVER_GIVES_WAY)
            c->first = 1;
        else
            TRY(status);
    }
    return PUMICE_OK;
}

static pumice_status run_solution(pumice_stream *stream, const node *n, const choice *c, int i,
                                  const char *packed, char *workspace)
{
    const solution *s = &c->solutions[i];
    if (s->packed_bytes == 0)
        return s->solver->run(stream, n, s, NULL, workspace);
    if (c->packed_bytes > 0)
        return s->solver->run(stream, n, s, packed + packed_offset(c, i), workspace);
    TRY(s->solver->pack(stream, n, s, workspace));
    return s->solver->run(stream, n, s, workspace, workspace + whole_lines(s->packed_bytes));
}

pumice_status choice_run(pumice_stream *stream, const node *n, const choice *c, const void *packed,
                         void *workspace)
{
    if (c->count == 0)
        return PUMICE_OK;
    const pumice_status status = run_solution(stream, n, c, c->first, packed, workspace);
    return status == SOLVER_GIVES_WAY ? run_solution(stream, n, c, 1, packed, workspace) : status;
}
