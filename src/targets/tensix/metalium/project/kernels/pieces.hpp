// Copies that are not of whole tiles. A tile is four 16x16 faces, each row-major, and a piece is a
// rectangle that lies in one face at both ends. The NoC moves its rows if they are dense and
// aligned alike at both ends, and otherwise the processor moves its elements, which are f32 or
// bf16.
#pragma once

#include "movement.hpp"

namespace tilewright {

// A stride as rows or as columns of a matrix. One that is both leaves a face at every step.
struct Step {
    int32_t rows, columns;
    bool jumps;
};

// Where an element lies, and how many more rows and columns its face has.
struct Spot {
    int32_t page;
    uint32_t byte;
    int32_t rows_left, columns_left;

    INLINE int32_t reach(Step step, int32_t wanted) const {
        if (step.jumps || !(step.rows | step.columns))
            return step.jumps ? 1 : wanted;
        const int32_t left = step.rows ? rows_left : columns_left, each = step.rows + step.columns;
        return min_of(wanted, (each == 1 ? left : left / each) + 1);
    }
};

enum class Memory { own, dram, shards };

// Any buffer, so that one copy of the code serves all.
struct Buffer : Sharded {
    Memory memory;

    INLINE Buffer(Slot slot)
        : Sharded{slot.address, slot.page_bytes, slot.tiling, 0, 0, 0}, memory(Memory::own) {}
    INLINE Buffer(Interleaved tensor)
        : Sharded{tensor.address, tensor.page_bytes, tensor.tiling, 0, 0, 0}, memory(Memory::dram) {
    }
    INLINE Buffer(Sharded tensor) : Sharded(tensor), memory(Memory::shards) {}
};

SHARED uint64_t find_page(const Buffer &buffer, int32_t page) {
    if (buffer.memory == Memory::own)
        return Cores::self().address(buffer.address + page * buffer.page_bytes);
    return buffer.memory == Memory::dram
               ? dram_page_address(buffer.address, buffer.page_bytes, page)
               : buffer.page_address(page);
}

// One end of a copy.
struct End {
    const Buffer &buffer;
    const Tiling tiling;
    const Block block;
    const int32_t size; // of an element
    Step down = {}, across = {};
    int32_t row_bytes = 0, column_bytes = 0; // between neighbours in a piece
    int32_t page = -1;
    uint64_t page_address = 0;

    SHARED End(const Buffer &own, const Block &part)
        : buffer(own), tiling(own.tiling), block(part), size(own.page_bytes / 1024) {
        if (tiling.order != Order::flat) {
            down = step_of(block.row_stride);
            across = step_of(block.column_stride);
            down.jumps |= (down.rows && across.rows) || (down.columns && across.columns);
        }
        row_bytes = bytes_between(block.row_stride, down);
        column_bytes = bytes_between(block.column_stride, across);
    }

    INLINE uint64_t address_of(Spot spot) {
        if (spot.page != page)
            page_address = find_page(buffer, page = spot.page);
        return page_address + spot.byte;
    }

    Step step_of(int32_t stride) const {
        const int32_t rows = stride / tiling.columns, columns = stride % tiling.columns;
        return {rows, columns, stride < 0 || (rows && columns)};
    }

    int32_t bytes_between(int32_t stride, Step step) const {
        return size * (tiling.order == Order::flat    ? stride
                       : tiling.order == Order::faces ? 16 * step.rows + step.columns
                                                      : step.rows + 16 * step.columns);
    }

    INLINE Spot spot(int32_t row_in_block, int32_t column_in_block) const {
        const uint32_t element = block.at(row_in_block, column_in_block);
        if (tiling.order == Order::flat)
            return {0, element * size, 0, 0};
        uint32_t row = element / tiling.columns;
        const uint32_t column = element - row * tiling.columns;
        int32_t rows_left = 15;
        if (tiling.plane) {
            const uint32_t height = tiling.plane / tiling.columns, plane = row / height;
            row -= plane * height;
            rows_left = height - 1 - row;
            row += plane * tiles_in(height) * 32;
        }
        const bool turns = tiling.order == Order::transposed;
        const uint32_t major = turns ? column : row, minor = turns ? row : column;
        return {int32_t(row / 32 * tiles_in(tiling.columns) + column / 32),
                ((major & 16) * 32 + (minor & 16) * 16 + major % 16 * 16 + minor % 16) * size,
                min_of(rows_left, 15 - row % 16),
                min_of(tiling.columns - 1 - column, 15 - column % 16)};
    }
};

template <typename To, typename From> INLINE To converted(From word) {
    if constexpr (sizeof(To) > sizeof(From))
        return To{word} << 16;
    else if constexpr (sizeof(To) < sizeof(From)) // to the nearest, and to even
        return (word & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
    else
        return word;
}

template <typename To, typename From>
INLINE void move_as(const End &from, uint32_t source, const End &to, uint32_t target, int32_t high,
                    int32_t wide) {
    const int32_t in = from.column_bytes, out = to.column_bytes;
    for (; high > 0; high--, source += from.row_bytes, target += to.row_bytes) {
        uint32_t read = source, written = target;
        for (int32_t left = wide; left > 0; left--, read += in, written += out)
            *in_l1<To>(written) = converted<To, From>(*in_l1<From>(read));
    }
}

SHARED void move_elements(const End &from, uint32_t source, const End &to, uint32_t target,
                          int32_t high, int32_t wide) {
    if (from.size == 2 && to.size == 2)
        move_as<uint16_t, uint16_t>(from, source, to, target, high, wide);
    else if (from.size == 2)
        move_as<uint32_t, uint16_t>(from, source, to, target, high, wide);
    else if (to.size == 2)
        move_as<uint16_t, uint32_t>(from, source, to, target, high, wide);
    else
        move_as<uint32_t, uint32_t>(from, source, to, target, high, wide);
}

SHARED void read_rows(uint64_t source, int32_t source_step, uint32_t target, int32_t target_step,
                      int32_t rows, int32_t bytes) {
    const bool is_dense = source_step == bytes && target_step == bytes;
    for (int32_t i = is_dense ? 1 : rows; i > 0; i--, source += source_step, target += target_step)
        noc_async_read(source, target, is_dense ? rows * bytes : bytes);
}

SHARED void write_rows(uint32_t source, int32_t source_step, uint64_t target, int32_t target_step,
                       int32_t rows, int32_t bytes) {
    const bool is_dense = source_step == bytes && target_step == bytes;
    for (int32_t i = is_dense ? 1 : rows; i > 0; i--, source += source_step, target += target_step)
        noc_async_write(source, target, is_dense ? rows * bytes : bytes);
}

// What lies in another memory passes through `spare`, at the place that it has in its face.
struct Mover {
    End from, to;
    const uint32_t spare;
    uint64_t held = 0; // the face that is in `spare`

    INLINE void move(Spot in, Spot out, int32_t high, int32_t wide) {
        const uint64_t read = from.address_of(in), written = to.address_of(out);
        const uint32_t gaps =
            (uint32_t(read) - uint32_t(written)) | (high > 1 ? from.row_bytes - to.row_bytes : 0);
        const uint32_t alignment = from.buffer.memory == Memory::dram ? dram_read_alignment() : 16;
        const bool by_noc =
            from.size == to.size && !(gaps & (alignment - 1)) &&
            (wide == 1 || (from.column_bytes == from.size && to.column_bytes == to.size));
        if (to.buffer.memory != Memory::own && by_noc)
            write_rows(read, from.row_bytes, written, to.row_bytes, high, wide * to.size);
        else if (to.buffer.memory != Memory::own)
            send(read, written, out.byte & (256 * to.size - 1), high, wide);
        else if (by_noc)
            read_rows(read, from.row_bytes, written, to.row_bytes, high, wide * to.size);
        else
            move_elements(from,
                          from.buffer.memory == Memory::own
                              ? read
                              : fetch(read, in.byte & (256 * from.size - 1)),
                          to, written, high, wide);
    }

    INLINE uint32_t fetch(uint64_t read, uint32_t in_face) {
        if (held != read - in_face) {
            read_rows(held = read - in_face, 0, spare, 0, 1, 256 * from.size);
            noc_async_read_barrier();
        }
        return spare + in_face;
    }

    INLINE void send(uint32_t read, uint64_t written, uint32_t in_face, int32_t high,
                     int32_t wide) {
        const uint32_t first = spare + in_face;
        move_elements(from, read, to, first, high, wide);
        await_store(first + (high - 1) * to.row_bytes + (wide - 1) * to.column_bytes);
        const int32_t run = to.column_bytes == to.size ? wide : 1;
        for (int32_t column = 0; column < wide; column += run)
            write_rows(first + column * to.column_bytes, to.row_bytes,
                       written + column * to.column_bytes, to.row_bytes, high, run * to.size);
        noc_async_writes_flushed();
    }
};

// In strips of 16 columns, so that a face that is fetched serves many rows.
SHARED void copy_pieces(const Buffer &source, const Block &from, const Buffer &target,
                        const Block &to, int32_t rows, int32_t columns, uint32_t spare) {
    Mover mover{End(source, from), End(target, to), spare};
    for (int32_t first = 0; first < columns; first += 16) {
        const int32_t end = min_of(first + 16, columns);
        for (int32_t row = 0, high = 1; row < rows; row += high)
            for (int32_t column = first, wide; column < end; column += wide) {
                const Spot in = mover.from.spot(row, column), out = mover.to.spot(row, column);
                wide = in.reach(mover.from.across, out.reach(mover.to.across, end - column));
                high = wide < end - first
                           ? 1
                           : in.reach(mover.from.down, out.reach(mover.to.down, rows - row));
                mover.move(in, out, high, wide);
            }
    }
}

// An index is held as an f32. A negative one counts from the limit, and any beyond it is clamped.
SHARED int32_t read_index(const Buffer &list, int32_t element, int32_t limit, uint32_t spare) {
    const Spot spot = End(list, {element, 0, 0}).spot(0, 0);
    read_rows(find_page(list, spot.page) + spot.byte / 64 * 64, 0, spare, 0, 1, 64);
    noc_async_read_barrier();
    const uint32_t bits = *in_l1<uint32_t>(spare + spot.byte % 64);
    const int32_t exponent = min_of(int32_t(bits >> 23 & 255) - 127, 30);
    const int32_t size = exponent < 0 ? 0 : (bits << 8 | 1U << 31) >> (31 - exponent);
    return bits >> 31 && size ? max_of(limit - size, 0) : min_of(size, limit - 1);
}

} // namespace tilewright
