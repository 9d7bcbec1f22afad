/* Random bytes are seldom an HDF5 file, so the input describes one, a line for each item:
 *   /node/nodes/fc       a group, which holds the items below it
 *   type = Linear        strings
 *   weight 3 2 : 1 -0.5  an array of that shape, which repeats the values
 *   again @ /node        a second name for a group
 *   ! 2048 255           damage: sets that byte of the finished file */
#include "fuzz/fuzz.h"
#include "snn/n1/compile.h"
#include "snn/nir/lower.h"

#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 64, MOST_WRITTEN = 4096, MOST_RUN = 600, STEPS = 6 };

static void write_strings(hid_t group, const char *name, char **words, int count) {
    hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    H5Tset_size(type, H5T_VARIABLE);
    hid_t set = H5Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(transfer, MOST_WRITTEN, NULL, NULL); /* the default takes most of the time */
    H5Dwrite(set, type, H5S_ALL, H5S_ALL, transfer, (void *)words);
    H5Pclose(transfer);
    H5Dclose(set);
    H5Sclose(space);
    H5Tclose(type);
}

/* An array that is not written takes no room in the file, whatever its shape. */
static void write_numbers(hid_t group, const char *name, char **words, int count) {
    hsize_t dims[MOST_WORDS] = {0};
    double size = 1, values[MOST_WRITTEN];
    int rank = 0;
    for (; rank < count && strcmp(words[rank], ":") != 0; rank++)
        size *= (double)(dims[rank] = (uint32_t)strtoul(words[rank], NULL, 10));
    if (size > MOST_WRITTEN && size <= TW_NIR_MOST_NUMBERS)
        return; /* legal, and only slow */
    hid_t space = H5Screate_simple(rank, dims, NULL);
    hid_t set =
        H5Dcreate2(group, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    int given = count - rank - 1;
    if (given > 0 && size <= MOST_WRITTEN) {
        for (int i = 0; i < (int)size; i++)
            values[i] = i < given ? strtod(words[rank + 1 + i], NULL) : values[i - given];
        H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    }
    H5Dclose(set);
    H5Sclose(space);
}

static void damage(const char *path, const char *description) {
    FILE *file = fopen(path, "r+b");
    if (!file)
        return;
    fseek(file, 0, SEEK_END);
    unsigned long size = (unsigned long)ftell(file);
    for (char *at = (char *)description; size && (at = strstr(at, "\n! "));) {
        fseek(file, (long)(strtoul(at + 3, &at, 10) % size), SEEK_SET);
        fputc((int)(strtoul(at, &at, 10) & 0xFF), file);
    }
    fclose(file);
}

static void write_file(const char *path, char *description) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t with_parents = H5Pcreate(H5P_LINK_CREATE), group = H5I_INVALID_HID;
    H5Pset_create_intermediate_group(with_parents, true);
    for (char *line; (line = strsep(&description, "\n"));) {
        char *words[MOST_WORDS];
        int count = 0;
        while (count < MOST_WORDS && (words[count] = strsep(&line, " ")))
            count++;
        if (words[0][0] == '/') {
            H5Gclose(group);
            group = H5Gcreate2(file, words[0], with_parents, H5P_DEFAULT, H5P_DEFAULT);
        } else if (count > 1 && strcmp(words[1], "=") == 0) {
            write_strings(group, words[0], words + 2, count - 2);
        } else if (count > 2 && strcmp(words[1], "@") == 0) {
            H5Lcreate_hard(file, words[2], group, words[0], H5P_DEFAULT, H5P_DEFAULT);
        } else if (count > 1 && words[0][0] != '!') {
            write_numbers(group, words[0], words + 1, count - 1);
        }
    }
    H5Gclose(group);
    H5Pclose(with_parents);
    H5Fclose(file);
}

/* Spikes, or real values for an Input whose name begins with r. */
static const tw_tensor *make_inputs(tw_arena *arena, const tw_nir_graph *graph) {
    tw_tensor *inputs = TW_NEW(arena, tw_tensor, graph->inputs.count);
    for (int k = 0; k < graph->inputs.count; k++) {
        const tw_nir_node *node = &graph->nodes.items[graph->inputs.items[k]];
        inputs[k] = tw_tensor_create(arena, &(tw_type){TW_F64, 2, {STEPS, node->size}});
        for (int i = 0; i < STEPS * node->size; i++)
            ((double *)inputs[k].data)[i] = node->name[0] == 'r' ? i % 7 * 0.4 - 1 : i % 3 == 0;
    }
    return inputs;
}

static tw_status read_nir(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    const char *path = tw_format(arena, "%s/graph.nir", input->folder);
    write_file(path, tw_string(arena, (const char *)input->bytes.data, input->bytes.size));
    damage(path, tw_string(arena, (const char *)input->bytes.data, input->bytes.size));
    tw_nir_graph graph;
    TW_TRY(tw_nir_read(arena, path, &graph, err));
    if (tw_nir_elements(&graph) > MOST_RUN || tw_nir_check_step(&graph, 1, err) != TW_OK)
        return TW_OK;
    tw_nir_task task = {&graph, 1, 1, STEPS, make_inputs(arena, &graph)};
    double **inputs = tw_nir_sample(arena, &task, 0);
    double **sent = tw_nir_new_series(arena, &task, true, true);
    tw_nir_run(arena, &task, &(tw_nir_taps){inputs, .sent = sent});

    tw_chip chip;
    tw_nir_lowered lowered;
    tw_n1_program program;
    TW_TRY(tw_chip_read(arena, "catalyst-n1", NULL, 0, &chip, err));
    tw_status status = tw_nir_lower(arena, &task, &chip, 0, &lowered, err);
    if (status == TW_OK)
        status = tw_n1_compile(&(tw_env){.arena = arena}, lowered.network, &chip,
                               &(tw_n1_options){.accepts_losses = true}, &program, err);
    if (status == TW_OK)
        status = tw_nir_run_on_n1(arena, &lowered, &program, NULL, inputs, sent, err);
    if (status == TW_BAD_INPUT) /* the lowering broke a range of its own network */
        return err->status = TW_INTERNAL;
    return status == TW_UNSUPPORTED ? TW_OK : status; /* not every sound graph is one for N1 */
}

const tw_fuzz_target tw_fuzz_nir = {"description.txt", read_nir};
