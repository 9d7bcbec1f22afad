/* Reading and writing the files of a vTPU program. */
#ifndef TW_DRIVER_VTPU_FILES_H
#define TW_DRIVER_VTPU_FILES_H

#include "driver/request.h"
#include "targets/vtpu/text.h"

/* Fails unless --chip names a vTPU. */
tw_status tw_require_vtpu(const tw_request *request, tw_error *err);

/* Each symbol is NAME=VALUE. Warnings go to the request. */
tw_status tw_read_vtpu_program(const tw_request *request, const char *path,
                               const tw_strings *symbols, tw_vtpu_program *program, tw_error *err);

/* Prints the words onto the end of the request's latest file. */
tw_status tw_append_vtpu_words(const tw_request *request, const tw_vtpu_program *program,
                               tw_vtpu_printer *print, tw_error *err);

#endif
