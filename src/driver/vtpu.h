/* What the driver's vTPU files share. */
#ifndef TW_DRIVER_VTPU_H
#define TW_DRIVER_VTPU_H

#include "driver/request.h"
#include "targets/vtpu/text.h"

/* Fails unless --chip names a vTPU. */
tw_status tw_require_vtpu(const tw_request *request, tw_error *err);

/* The request's file, with --define. Warnings go to the request. */
tw_status tw_read_vtpu_program(const tw_request *request, tw_vtpu_program *program, tw_error *err);

#endif
