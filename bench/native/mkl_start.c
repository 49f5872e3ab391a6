/* Setting MKL's threads. */
#include <mkl.h>

const char *mkl_start(int threads)
{
    static char version[200];
    mkl_set_dynamic(0); /* or it uses fewer threads wherever it takes cores for hyperthreads */
    mkl_set_num_threads(threads);
    mkl_get_version_string(version, sizeof version);
    return version;
}
