// Starts itself again in some manner. It then prints its hypervisor's name, whether keelblas is
// loaded, its arguments and a variable.
#include <cpuid.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;
extern const char keelblas_version[] __attribute__((weak));

static void *replace(void *words) {
    execv(*(char **)words, words);
    exit(1);
}

int main(int count, char **arguments) {
    if (count == 3) {
        unsigned words[4];
        __cpuid(0x40000000, words[0], words[1], words[2], words[3]);
        printf("%.4s %d [%s] [%s] %s\n", (char *)&words[1], !!keelblas_version, arguments[1], arguments[2], getenv("SET"));
        return 7;
    }
    char *words[] = {arguments[0], "a b", "", NULL};
    int status = 0;
    pid_t child;
    pthread_t thread;
    setenv("SET", "kept", 1), setenv("PROGRAM", arguments[0], 1);
    if (!strcmp(arguments[1], "exec")) replace(words);
    if (!strcmp(arguments[1], "thread")) pthread_create(&thread, NULL, replace, words), pause();
    if (!strcmp(arguments[1], "system")) status = system("\"$PROGRAM\" 'a b' ''");
    else if (!posix_spawn(&child, words[0], NULL, NULL, words, environ)) waitpid(child, &status, 0);
    return WEXITSTATUS(status);
}
