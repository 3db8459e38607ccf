/* Prints what the public interface says of a recording's user frames: one stack a line. */
#include <inttypes.h>
#include <stdio.h>

#include <ringtail/profile.h>

static int print_stack(const struct ringtail_stack *stack, void *context)
{
    (void)context;
    for (size_t i = 0; i < stack->frame_count; i++) {
        const struct ringtail_frame *frame = stack->frames[i];
        if (!frame->kernel)
            printf("%s|%s|%s|%" PRIx64 "|%s|%" PRIu32 "|%d\t", frame->function,
                   frame->symbol ? frame->symbol : "", frame->module, frame->address,
                   frame->file ? frame->file : "", frame->line, frame->inlined);
    }
    putchar('\n');
    return 0;
}

int main(int argc, char **argv)
{
    struct ringtail_recording *recording;
    if (argc != 2 || ringtail_recording_open(argv[1], &recording, NULL) < 0)
        return 1;
    int result = ringtail_recording_walk(recording, print_stack, NULL);
    ringtail_recording_close(recording);
    return result != 0;
}
