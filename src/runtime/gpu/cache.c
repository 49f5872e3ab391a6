/* The kernel cache: one file for each binary, named by its key, in a folder that only the user can write. */
#include "runtime/gpu/cache.h"

#include "base/status.h"
#include "runtime/environment.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { KEY_DIGITS = 32, NAME_BYTES = 64 };

/* The code follows it, to the end of the file. */
typedef struct entry_header {
    char format[12]; /* ends with the version */
    pumice_kernel_resources resources;
    digest checksum;
} entry_header;

static entry_header header_for(digest key, const gpu_binary *binary)
{
    entry_header header = {"pumice-gpu1", binary->resources, key};
    digest_add(&header.checksum, &binary->resources, sizeof binary->resources);
    digest_add(&header.checksum, binary->code, binary->bytes);
    return header;
}

/* The files hold code, so nobody else may have written them. */
static bool is_private(int file, struct stat *about)
{
    return fstat(file, about) == 0 && about->st_uid == geteuid() &&
           (about->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

static int open_folder(bool create)
{
    char path[PATH_MAX];
    if (!environment_cache_folder("kernels", path, sizeof path))
        return -1;
    for (char *slash = path; create && slash != NULL;) {
        slash = strchr(slash + 1, '/');
        if (slash != NULL)
            *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        if (slash != NULL)
            *slash = '/';
    }
    struct stat about;
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || is_private(folder, &about))
        return folder;
    close(folder);
    return -1;
}

static void name_entry(digest key, char *name)
{
    (void)snprintf(name, NAME_BYTES, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

static bool read_entry(int file, digest key, gpu_binary *binary)
{
    struct stat about;
    entry_header stored;
    if (!is_private(file, &about) || about.st_size <= (off_t)sizeof stored || about.st_size > CACHE_BYTES)
        return false;
    gpu_binary found = {.bytes = (size_t)about.st_size - sizeof stored};
    found.code = calloc(found.bytes + 1, 1);
    const struct iovec parts[] = {{&stored, sizeof stored}, {found.code, found.bytes}};
    if (found.code != NULL && readv(file, parts, 2) == about.st_size) {
        found.resources = stored.resources;
        const entry_header expected = header_for(key, &found);
        if (memcmp(&stored, &expected, sizeof stored) == 0) {
            (void)futimens(file, NULL); /* the least recently used go first */
            *binary = found;
            return true;
        }
    }
    free(found.code);
    return false;
}

bool cache_read(digest key, gpu_binary *binary)
{
    const int folder = open_folder(false);
    if (folder < 0)
        return false;
    char name[NAME_BYTES];
    name_entry(key, name);
    const int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file < 0)
        return false;
    const bool found = read_entry(file, key, binary);
    close(file);
    return found;
}

/* An entry, or what a writer that was killed left of one. */
static int is_ours(const struct dirent *file)
{
    return strspn(file->d_name, "0123456789abcdef") == KEY_DIGITS &&
           (file->d_name[KEY_DIGITS] == '\0' || strncmp(file->d_name + KEY_DIGITS, ".part-", 6) == 0);
}

typedef struct aged_file {
    const char *name;
    time_t used;
    off_t bytes;
} aged_file;

static int latest_first(const void *left, const void *right)
{
    const aged_file *a = left;
    const aged_file *b = right;
    return (a->used < b->used) - (a->used > b->used);
}

static void make_room(int folder, off_t wanted)
{
    struct dirent **names = NULL;
    const int count = scandirat(folder, ".", &names, is_ours, NULL);
    aged_file *files = count > 0 ? calloc((size_t)count, sizeof *files) : NULL;
    if (files != NULL) {
        for (int i = 0; i < count; i++) {
            struct stat about = {0};
            (void)fstatat(folder, names[i]->d_name, &about, AT_SYMLINK_NOFOLLOW);
            files[i] = (aged_file){names[i]->d_name, about.st_mtime, about.st_size};
        }
        qsort(files, (size_t)count, sizeof *files, latest_first);
        for (int i = 0; i < count; i++) {
            wanted += files[i].bytes;
            if (wanted > CACHE_BYTES)
                (void)unlinkat(folder, files[i].name, 0);
        }
    }
    for (int i = 0; i < count; i++)
        free(names[i]);
    free((void *)names);
    free(files);
}

void cache_write(digest key, const gpu_binary *binary)
{
    static atomic_uint writes;
    const int folder = open_folder(true);
    if (folder < 0)
        return;
    entry_header header = header_for(key, binary);
    const ssize_t bytes = (ssize_t)(sizeof header + binary->bytes);
    make_room(folder, bytes);

    char name[NAME_BYTES];
    char partial[2 * NAME_BYTES];
    name_entry(key, name);
    (void)snprintf(partial, sizeof partial, "%s.part-%d-%u", name, (int)getpid(),
                   atomic_fetch_add(&writes, 1));
    const int file = openat(folder, partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0) {
        const struct iovec parts[] = {{&header, sizeof header}, {binary->code, binary->bytes}};
        const bool written = writev(file, parts, 2) == bytes;
        if (close(file) != 0 || !written || renameat(folder, partial, folder, name) != 0)
            (void)unlinkat(folder, partial, 0);
    }
    close(folder);
}
