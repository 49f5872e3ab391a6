/* Reading the system's files for pumice doctor, and the checks of them that both vendors have. */
#include "doctor.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

text text_of(const char *format, ...)
{
    text made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

text machine_path(const visit *v, const char *path)
{
    return text_of("%s%s", v->given->root != NULL ? v->given->root : "", path);
}

bool machine_has(const visit *v, const char *path)
{
    return access(machine_path(v, path).text, F_OK) == 0;
}

text machine_read(const visit *v, const char *path)
{
    text read = {""};
    FILE *file = fopen(machine_path(v, path).text, "re");
    if (file == NULL)
        return read;
    size_t length = fread(read.text, 1, sizeof read.text - 1, file);
    fclose(file);
    while (length > 0 && isspace((unsigned char)read.text[length - 1]))
        read.text[--length] = '\0';
    return read;
}

int64_t number_after(const text *lines, const char *key)
{
    for (const char *at = lines->text; (at = strstr(at, key)) != NULL; at++)
        if ((at == lines->text || at[-1] == '\n') && isspace((unsigned char)at[strlen(key)]))
            return strtoll(at + strlen(key), NULL, 10);
    return 0;
}

void machine_list(const visit *v, const char *pattern, glob_t *found)
{
    const text root = machine_path(v, "");
    char escaped[2 * PATH_MAX + 256];
    size_t used = 0;
    for (const char *c = root.text; *c != '\0'; c++)
        used += (size_t)sprintf(escaped + used, strchr("*?[\\", *c) != NULL ? "\\%c" : "%c", *c);
    snprintf(escaped + used, sizeof escaped - used, "%s", pattern);
    *found = (glob_t){0};
    glob(escaped, 0, NULL, found);
    for (size_t i = 0; i < found->gl_pathc; i++) {
        char *path = found->gl_pathv[i];
        const char *below = path + strlen(path);
        for (const char *c = pattern; (c = strchr(c, '/')) != NULL; c++)
            below = memrchr(path, '/', (size_t)(below - path));
        memmove(path, below, strlen(below) + 1);
    }
}

bool is_container(const visit *v)
{
    return machine_has(v, "/.dockerenv") || machine_has(v, "/run/.containerenv") ||
           machine_has(v, "/.singularity.d");
}

int check_pci(visit *v, const char *pci_vendor, const char *driver, const char *fix)
{
    glob_t devices;
    int count = 0;
    machine_list(v, "/sys/bus/pci/devices/*", &devices);
    for (size_t i = 0; i < devices.gl_pathc; i++) {
        const char *device = devices.gl_pathv[i];
        const long kind = strtol(machine_read(v, text_of("%s/class", device).text).text, NULL, 16) >> 16;
        if ((kind != 0x03 && kind != 0x12) ||
            strcmp(machine_read(v, text_of("%s/vendor", device).text).text, pci_vendor) != 0)
            continue;
        count++;
        char link[PATH_MAX] = "";
        const bool bound =
            readlink(machine_path(v, text_of("%s/driver", device).text).text, link, sizeof link - 1) > 0;
        if (!bound)
            finding(v, FAULT, "driver", fix, "the GPU at %s has no driver", basename(device));
        else if (strcmp(basename(link), driver) != 0)
            finding(v, FAULT, "driver", fix, "the GPU at %s is driven by %s, and computing needs %s",
                    basename(device), basename(link), driver);
    }
    globfree(&devices);
    return count;
}

/* Finds a group's name, and whether it lists this user. */
static text read_group(const visit *v, gid_t number, bool *listed)
{
    const struct passwd *user = getpwuid(geteuid());
    text name = text_of("%u", (unsigned)number);
    FILE *file = fopen(machine_path(v, "/etc/group").text, "re");
    for (const struct group *g; file != NULL && (g = fgetgrent(file)) != NULL;) {
        if (g->gr_gid != number)
            continue;
        name = text_of("%s", g->gr_name);
        for (char **member = g->gr_mem; user != NULL && *member != NULL; member++)
            *listed |= strcmp(*member, user->pw_name) == 0;
    }
    if (file != NULL)
        fclose(file);
    return name;
}

bool check_device_file(visit *v, const char *path)
{
    const int file = open(machine_path(v, path).text, O_RDWR | O_CLOEXEC);
    const int error = errno;
    if (file >= 0) {
        close(file);
        return true;
    }
    struct stat about = {0};
    bool listed = false;
    stat(machine_path(v, path).text, &about);
    const text group = read_group(v, about.st_gid, &listed);
    const text cause = text_of("%s does not open: %s", path, strerror(error));
    if (error != EACCES)
        finding(v, FAULT, "access",
                is_container(v)  ? text_of("docker run --device=%s ...", path).text
                : error == EPERM ? "srun --gpus=1 ..."
                                 : "sudo dmesg | grep -iE 'amdgpu|kfd|nvrm'",
                "%s. %s", cause.text,
                is_container(v) || error == EPERM ? "It was not given to this container or job"
                                                  : "The driver's log says why");
    else if (group_member(about.st_gid) || getegid() == about.st_gid || (about.st_mode & S_IWGRP) == 0)
        finding(v, FAULT, "access", text_of("sudo chgrp render %s && sudo chmod 660 %s", path, path).text,
                "%s. Its mode is %03o, which gives its group no access", cause.text, about.st_mode & 0777);
    else if (is_container(v))
        finding(v, FAULT, "access", text_of("docker run --group-add %u ...", (unsigned)about.st_gid).text,
                "%s. It belongs to the host's group %u, which the container's user is not in", cause.text,
                (unsigned)about.st_gid);
    else if (listed)
        finding(v, FAULT, "access", text_of("newgrp %s", group.text).text,
                "%s. You were added to its group, %s, after you logged in; log in again", cause.text,
                group.text);
    else
        finding(v, FAULT, "access", text_of("sudo usermod -aG %s \"$USER\"", group.text).text,
                "%s. You are not in its group, %s; join that, and log in again", cause.text, group.text);
    return false;
}
