/* Draws a pair of trousers and asks the Fashion-MNIST model what it is, on the host or through a
 * chip's program. Usage: classify examples/fashion_mnist/cnn.onnx [CHIP] */
#include <stdio.h>
#include <tilewright/report.h>

enum { SIDE = 28, CLASSES = 10 };

static void draw_trousers(float pixels[SIDE][SIDE]) {
    for (int y = 0; y < SIDE; y++)
        for (int x = 9; x < 19; x++)
            pixels[y][x] = y > 8 && (x == 13 || x == 14) ? 0 : 200;
}

static const char *likeliest(const float *logits) {
    static const char *const names[CLASSES] = {"T-shirt", "trousers",  "pullover", "dress",
                                               "coat",    "sandal",    "shirt",    "sneaker",
                                               "bag",     "ankle boot"};
    int best = 0;
    for (int i = 1; i < CLASSES; i++)
        if (logits[i] > logits[best])
            best = i;
    return names[best];
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: %s MODEL [CHIP]\n", argv[0]);
        return 2;
    }
    float pixels[SIDE][SIDE] = {{0}};
    draw_trousers(pixels);
    tw_array image = {.dtype = TW_F32, .rank = 4, .dims = {1, 1, SIDE, SIDE}, .data = pixels};

    tw_error err;
    tw_job *job = NULL;
    tw_report *report = NULL;
    tw_status status = tw_job_create(argv[1], &job, &err);
    if (status == TW_OK)
        status = tw_job_set_input(job, &image, &err);
    if (status == TW_OK && argc == 3)
        status = tw_job_set(job, "chip", argv[2], &err);
    if (status == TW_OK)
        status = tw_perform(job, "run", &report, &err);

    tw_array logits;
    bool has_classes = status == TW_OK && tw_report_output(report, 0, &logits) &&
                       logits.dtype == TW_F32 && logits.rank == 2 && logits.dims[1] == CLASSES;
    if (has_classes)
        printf("%s\n", likeliest(logits.data));
    else
        fprintf(stderr, "%s\n", status == TW_OK ? "the model must give ten logits" : err.message);
    tw_report_destroy(report);
    tw_job_destroy(job);
    return !has_classes;
}
