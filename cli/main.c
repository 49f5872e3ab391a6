/* The pumice command: its options, and the choice of what to do. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: pumice devices [--json] [--device NAME]\n"
    "       pumice run [OPTION...] OPERATION FLAG...\n"
    "       pumice run [OPTION...] [FILE...]\n"
    "       pumice doctor [--json] [--timeout SECONDS] [--root FOLDER]\n"
    "       pumice selftest [--json] [--device NAME] [OPERATION...]\n"
    "       pumice compile [--json] [--arch CHIP] [--out FOLDER]\n"
    "       pumice random [OPTION...] [DISTRIBUTION [PARAMETER...]]\n"
    "\n"
    "devices lists the devices, best first.\n"
    "doctor says what GPU software was found, what is wrong with it, and how to fix that.\n"
    "selftest checks every operation on a device, and prints a report for a bug report.\n"
    "compile compiles the library's GPU kernels into the cache. The chip need not be present.\n"
    "\n"
    "run checks and times MIOpenDriver lines: one given as arguments, or all those in files or\n"
    "on standard input. Whole logs work. It runs conv (forward) and gemm, and skips the rest.\n"
    "\n"
    "  pumice run conv -n 8 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -F 1\n"
    "  pumice run gemmbfp16 -m 1024 -n 1024 -k 1024\n"
    "  pumice run --batch 1 --json miopen.log\n"
    "\n"
    "random writes values of: bits, uniform [LOW HIGH], normal or lognormal [MEAN [DEVIATION]],\n"
    "exponential [SCALE], gamma SHAPE [SCALE], bernoulli [P], integers LOW HIGH, poisson RATE.\n"
    "\n"
    "  pumice random normal 0 1 --seed 7 --count 1000\n"
    "  pumice random --engine xorwow --binary | dieharder -g 200 -a\n"
    "\n"
    "Options:\n"
    "  --json          print one JSON object a line\n"
    "  --device NAME   cpu, cuda:N or hip:N (default: PUMICE_DEVICE, or the best one)\n"
    "  --batch N       replace each line's batch size\n"
    "  --threads N     CPU threads (default: PUMICE_NUM_THREADS, or all that are allowed)\n"
    "  --solver NAME   use this solver instead of the cheapest\n"
    "  --list          show the problems that would run, without running them\n"
    "  --arch CHIP     such as sm_90 or gfx1151 (default: the device's)\n"
    "  --out FOLDER    also write each kernel's source and binary there\n"
    "  --timeout N     seconds that doctor gives a driver to answer (default: 60)\n"
    "  --root FOLDER   where doctor finds sys, dev, proc and etc (default: /)\n"
    "  --engine NAME   philox (the default), threefry4x64, mt19937, sobol32, ...\n"
    "  --ordering NAME native (the default), curand or rocrand\n"
    "  --seed N, --subsequence N, --offset N   (default: 0)\n"
    "  --dimensions N  of Sobol's points, each of which takes a line\n"
    "  --count N       values to write (default: 10 lines, or with --binary no end)\n"
    "  --type NAME     f16, bf16, f32 or f64; u8 to u64 for bits; i8 to i64 for integers\n"
    "  --binary        write the values' bytes, by default bits\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 right; 1 a check or the work failed, or nothing could run; 2 bad input.\n";

static const struct {
    const char *name;
    int (*run)(const options *given);
    bool takes_words;
} commands[] = {{"compile", command_compile, false}, {"devices", command_devices, false},
                {"doctor", command_doctor, false},   {"random", command_random, true},
                {"run", command_run, true},          {"selftest", command_selftest, true}};

/* Options may stand anywhere among a driver line's flags, which rules out getopt. */
static int read_options(int argc, char **argv, options *given)
{
    const struct {
        const char *name;
        const char **text;
        int64_t *count;
    } valued[] = {{"--device", &given->device, NULL},   {"--solver", &given->solver, NULL},
                  {"--arch", &given->arch, NULL},       {"--out", &given->out, NULL},
                  {"--root", &given->root, NULL},       {"--batch", NULL, &given->batch},
                  {"--timeout", NULL, &given->timeout}, {"--threads", NULL, &given->threads},
                  {"--engine", &given->engine, NULL},   {"--ordering", &given->ordering, NULL},
                  {"--seed", &given->seed, NULL},       {"--subsequence", &given->subsequence, NULL},
                  {"--offset", &given->offset, NULL},   {"--count", &given->count, NULL},
                  {"--type", &given->type, NULL},       {"--dimensions", NULL, &given->dimensions}};
    given->words = argv;
    for (int i = 1; i < argc; i++) {
        const size_t length = strcspn(argv[i], "=");
        int k = 0;
        while (k < COUNT_OF(valued) &&
               (strlen(valued[k].name) != length || strncmp(argv[i], valued[k].name, length) != 0))
            k++;
        if (k < COUNT_OF(valued)) {
            const char *value = argv[i][length] == '=' ? argv[i] + length + 1 : argv[++i];
            if (value == NULL)
                return complain(STATUS_BAD_INPUT, "%s needs a value", valued[k].name);
            if (valued[k].text != NULL)
                *valued[k].text = value;
            else if (!parse_count(value, valued[k].count) || *valued[k].count < 1 ||
                     *valued[k].count > INT32_MAX)
                return complain(STATUS_BAD_INPUT, "%s takes a whole number from 1 to %d, not \"%s\"",
                                valued[k].name, INT32_MAX, value);
        } else if (strcmp(argv[i], "--json") == 0) {
            given->json = true;
        } else if (strcmp(argv[i], "--binary") == 0) {
            given->binary = true;
        } else if (strcmp(argv[i], "--list") == 0) {
            given->list = true;
        } else {
            given->words[given->word_count++] = argv[i];
        }
    }
    return STATUS_RIGHT;
}

static int dispatch(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return fputs(help, stdout) < 0;
        if (strcmp(argv[i], "--version") == 0)
            return printf("pumice %s\n", pumice_version()) < 0;
    }
    options given = {0};
    const int status = read_options(argc, argv, &given);
    if (status != STATUS_RIGHT)
        return status;
    if (given.word_count == 0) {
        fputs(help, stderr);
        return STATUS_BAD_INPUT;
    }
    const char *name = *given.words++;
    given.word_count--;
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;
        if (given.word_count > 0 && !commands[i].takes_words)
            return complain(STATUS_BAD_INPUT, "%s does not take \"%s\"; see pumice --help", name,
                            given.words[0]);
        return commands[i].run(&given);
    }
    return complain(STATUS_BAD_INPUT, "there is no command \"%s\"; see pumice --help", name);
}

int main(int argc, char **argv)
{
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return complain(STATUS_FAILED, "cannot write to standard output");
    return status;
}
