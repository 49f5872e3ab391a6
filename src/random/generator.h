/* A generator, and the parts of the library that make its values. */
#ifndef SRC_RANDOM_GENERATOR_H
#define SRC_RANDOM_GENERATOR_H

#include "base/status.h"
#include "random/kernels/twister.h"
#include "random/kernels/values.h"
#include "random/random.h"
#include "runtime/cpu/isa.h"

#include "runtime/sync.h"

#include <pumice/random.h>
#include <stdalign.h>

/* A stream has no more words, so that no count of its values overflows. */
#define STREAM_WORDS (UINT64_C(1) << 61)

/* On the CPU each of a vector's lanes steps through a stretch of a recurrence's stream. */
enum { MOST_LANES = 16, LANE_STEPS = 512 };

/* The latest tile of an engine that has a state, and what makes the next. */
typedef struct word_reader {
    bool is_started;
    uint64_t first;
    alignas(64) uint32_t lanes[6][MOST_LANES];
    uint32_t words[MOST_LANES * LANE_STEPS]; /* for a twister, its state and then the tile before tempering */
} word_reader;

/* Sobol's points for vectors. A row has the coordinates of 2^k points. Row 0 is the first points, and row 1 +
 * b is what bit b of a row's Gray code adds. */
typedef struct sobol_rows {
    int64_t length;
    uint32_t *by_width[2]; /* the coordinates' upper words, and both their words */
} sobol_rows;

/* All that follows from a state but for its offset. */
typedef struct random_source {
    pumice_engine engine;
    pumice_ordering ordering;
    int64_t dimensions;
    uint64_t seed, subsequence, key, retry_key;

    pumice_six start;
    pumice_six lane_jump;       /* to the next lane's stretch, or to a vendor's next subsequence */
    pumice_six tile_jump;       /* from the end of a lane's stretch to the start of its next */
    pumice_six tile_columns[3]; /* the same for an MRG, as its halves' matrices */
    word_reader *readers[2];    /* the one in use, and one for the last of several workers */

    uint64_t *sobol_numbers; /* PUMICE_SOBOL_NUMBERS for each dimension */
    sobol_rows sobol;

    /* A GPU's copy of Sobol's numbers or of a twister's jumps. */
    pumice_device *device;
    void *device_table;
    size_t device_bytes;
    pumice_event *last_use;
} random_source;

/* Poisson's cumulative probabilities in 32 bits, rounded down. */
typedef struct poisson_table {
    double rate;                            /* negative before the first */
    int levels;                             /* of a search that nearly always ends within the table */
    alignas(64) uint32_t thresholds[7][32]; /* those that each level of the search compares with */
} poisson_table;

struct pumice_generator {
    turn turn;
    pumice_offset place;
    random_source *source;
    poisson_table poisson;
};

/* A fill, once its place is known. */
typedef struct random_fill {
    const char *name;
    pumice_generator *generator;
    fill_recipe recipe;
    int64_t n;
    void *y;
    uint64_t offset;
} random_fill;

/* Checks the stream, the generator and the output, and runs or records the fill. */
pumice_status random_submit(pumice_stream *stream, random_fill *f);

/* The rest is for submitted work that has the generator's turn. */
void random_fill_on_cpu(pumice_stream *stream, const random_fill *f);
pumice_status random_fill_on_gpu(pumice_stream *stream, const random_fill *f);
pumice_status random_permute(pumice_stream *stream, const random_fill *f);
pumice_status random_check_rates(pumice_stream *stream, const random_fill *f);

/* Between these two a GPU's stream may read Sobol's numbers at `source->device_table`. */
pumice_status random_table_begin_sobol(pumice_stream *stream, random_source *source);
pumice_status random_table_end(pumice_stream *stream, random_source *source, pumice_status status);
void random_table_release(random_source *source);

/* Vendors' orderings. */
pumice_status ordering_start(random_source *source);
pumice_status ordering_place(const random_source *source, const random_fill *f, pumice_offset *place,
                             uint64_t *count);
pumice_status ordering_fill(pumice_stream *stream, const random_fill *f);

pumice_status sobol_start(random_source *source);

/* Writes words from `first` on, which for Sobol come `width` to a coordinate, and returns where that one is.
 * It may write WORD_SLACK more. */
enum { WORD_SLACK = 160 };
typedef const uint32_t *words_function(const random_source *source, word_reader *reader, int width,
                                       uint64_t first, int64_t count, uint32_t *room);
ISA_DECLARE(words_function, random_words);

/* Prepares a source's jumps, and makes its reader hold the tile with word `position`. Returns the tile's end.
 */
typedef void recurrence_start_function(random_source *source);
typedef uint64_t seek_function(const random_source *source, word_reader *reader, uint64_t position);
ISA_DECLARE(recurrence_start_function, recurrence_start);
ISA_DECLARE(seek_function, recurrence_seek);
ISA_DECLARE(seek_function, twister_seek);

/* The process's jumps for a twister, POLYNOMIAL_WORDS for each level below `levels`. */
typedef const uint64_t *jumps_function(int engine, int levels);
ISA_DECLARE(jumps_function, twister_jumps);

/* Writes the elements from `begin` to `end`. */
typedef void part_function(const random_fill *f, word_reader *reader, int64_t begin, int64_t end);
ISA_DECLARE(part_function, random_fill_part);

pumice_status ordering_list_kernels(gpu_batch *batch);
pumice_status rates_list_kernels(gpu_batch *batch);
pumice_status permutation_list_kernels(gpu_batch *batch);

#endif
