/* Preloaded, it adds the seconds in the file $WALL_CLOCK_STEP to the date, and leaves other clocks alone. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    FILE *file = clock == CLOCK_REALTIME ? fopen(getenv("WALL_CLOCK_STEP"), "r") : NULL;
    long step_s;
    if (file) {
        if (fscanf(file, "%ld", &step_s) == 1) now->tv_sec += step_s;
        fclose(file);
    }
    return failed;
}
