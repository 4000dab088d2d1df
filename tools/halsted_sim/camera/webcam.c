/* Preloaded into a process, this answers V4L2 requests on a file that webcam.py wrote, as uvcvideo would.
 * The file's first page describes the camera. The rest are its buffers, already filled, which mmap serves. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 65536, BUFFERS = 32 };

struct camera {
    char magic[8];
    uint32_t format, width, height, rate_hz, buffer_size;
    uint32_t busy, damage_every, unplug_after, wall_clock;
    int32_t power_line, auto_priority;
    uint32_t used[BUFFERS];
};

static int64_t number, given;

static int refuse(int code) {
    errno = code;
    return -1;
}

/* A frame's number is its timestamp in frame periods, and its buffer is that number's remainder. */
static int dequeue(const struct camera *camera, struct v4l2_buffer *buffer) {
    if (camera->unplug_after && given++ >= camera->unplug_after) return refuse(ENODEV);
    int64_t taken_us = ++number * 1000000 / camera->rate_hz, due_us = taken_us + 20000;
    struct timespec due = {due_us / 1000000, due_us % 1000000 * 1000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    buffer->index = number % BUFFERS;
    buffer->bytesused = camera->used[buffer->index];
    buffer->flags = camera->damage_every && number % camera->damage_every == 0 ? V4L2_BUF_FLAG_ERROR : 0;
    buffer->timestamp.tv_sec = camera->wall_clock ? time(NULL) : taken_us / 1000000;
    buffer->timestamp.tv_usec = taken_us % 1000000;
    return 0;
}

static int answer(int file, const struct camera *camera, unsigned request, void *argument) {
    struct v4l2_capability *capability = argument;
    struct v4l2_control *control = argument;
    struct v4l2_pix_format *picture = &((struct v4l2_format *)argument)->fmt.pix;
    struct v4l2_captureparm *timing = &((struct v4l2_streamparm *)argument)->parm.capture;
    struct v4l2_buffer *buffer = argument;
    struct timespec now;
    switch (request) {
    case VIDIOC_QUERYCAP:
        memset(capability, 0, sizeof *capability);
        strcpy((char *)capability->card, "Emulated webcam");
        capability->capabilities = capability->device_caps = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_S_CTRL:
        if (control->id == V4L2_CID_POWER_LINE_FREQUENCY)
            return pwrite(file, &control->value, 4, offsetof(struct camera, power_line)) - 4;
        if (control->id == V4L2_CID_EXPOSURE_AUTO_PRIORITY)
            return pwrite(file, &control->value, 4, offsetof(struct camera, auto_priority)) - 4;
        return refuse(EINVAL);
    case VIDIOC_S_FMT:
        if (camera->busy) return refuse(EBUSY);
        /* fall through */
    case VIDIOC_G_FMT:
        picture->pixelformat = camera->format;
        picture->width = camera->width;
        picture->height = camera->height;
        picture->field = V4L2_FIELD_NONE;
        return 0;
    case VIDIOC_G_PARM:
    case VIDIOC_S_PARM:
        timing->capability = V4L2_CAP_TIMEPERFRAME;
        timing->timeperframe = (struct v4l2_fract){1, camera->rate_hz};
        return 0;
    case VIDIOC_REQBUFS:
        ((struct v4l2_requestbuffers *)argument)->count = BUFFERS;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = camera->buffer_size;
        buffer->m.offset = PAGE + buffer->index * camera->buffer_size;
        return 0;
    case VIDIOC_STREAMON:
        clock_gettime(CLOCK_MONOTONIC, &now);
        number = (now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000) * camera->rate_hz / 1000;
        return 0;
    case VIDIOC_DQBUF:
        return dequeue(camera, buffer);
    case VIDIOC_G_INPUT:
        *(int *)argument = 0;
        return 0;
    case VIDIOC_S_INPUT:
    case VIDIOC_ENUMINPUT:
    case VIDIOC_QBUF:
    case VIDIOC_STREAMOFF:
        return 0;
    default:
        return refuse(ENOTTY);
    }
}

int ioctl(int file, unsigned long request, ...) {
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    struct camera camera;
    if (_IOC_TYPE(request) == 'V' && pread(file, &camera, sizeof camera, 0) == sizeof camera &&
        !memcmp(camera.magic, "webcam\0", 8))
        return answer(file, &camera, request, argument);
    return syscall(SYS_ioctl, file, request, argument);
}
