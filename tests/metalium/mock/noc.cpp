// The movement engines' calls. A NoC address is a rectangle's corners above a 32-bit address.
#include "chip.hpp"

#include <cstring>

using namespace mock;

namespace {

constexpr uint32_t dram_node = 255;

uint32_t corner(uint64_t address, int which) {
    return address >> (32 + 8 * which) & 255;
}

std::vector<int> cores_of(uint64_t address) {
    const int low = noc_index == 0 ? 0 : 2, high = 2 - low;
    require(corner(address, low) <= corner(address, high) &&
                corner(address, low + 1) <= corner(address, high + 1),
            "a multicast's corners follow the flow");
    std::vector<int> cores;
    for (uint32_t y = 0; y < chip().grid_y; y++)
        for (uint32_t x = 0; x < chip().grid_x; x++)
            if (corner(address, low) <= chip().noc_x(x) &&
                chip().noc_x(x) <= corner(address, high) &&
                corner(address, low + 1) <= chip().noc_y(y) &&
                chip().noc_y(y) <= corner(address, high + 1))
                cores.push_back(y * chip().grid_x + x);
    return cores;
}

uint8_t *remote(uint64_t address, uint32_t bytes) {
    if (corner(address, 0) == dram_node) {
        require(uint32_t(address) + bytes <= chip().dram.size(),
                "an access lies within a DRAM buffer");
        return &chip().dram[uint32_t(address)];
    }
    const std::vector<int> cores = cores_of(address);
    require(cores.size() == 1, "an address names one core");
    return l1(cores[0], address, bytes);
}

void queue_write(uint8_t *to, uint32_t address, uint32_t from, uint32_t bytes) {
    require(bytes && (address - from) % 16 == 0, "both ends of a write are aligned alike");
    self().has_writes = true;
    self().departures.push_back([=, source = l1(self().core, from, bytes)] {
        self().landings.push_back([to, sent = std::vector(source, source + bytes)] {
            std::memcpy(to, sent.data(), sent.size());
        });
    });
}

void multicast(uint32_t from, uint64_t to, uint32_t bytes, uint32_t count, bool loops_back) {
    std::vector<int> cores = cores_of(to);
    if (!loops_back)
        std::erase(cores, self().core);
    require(count == cores.size() && count > loops_back,
            "a multicast counts its receivers exactly");
    for (const int core : cores)
        queue_write(l1(core, to, bytes), to, from, bytes);
}

} // namespace

int mock::own_noc() {
    require(self().kernel->engine != compute, "only movement engines use a NoC");
    return self().kernel->noc;
}

uint32_t mock::dram_read_alignment() {
    return chip().is_blackhole ? 64 : 32;
}

uint64_t mock::dram_page(uint32_t base, uint32_t page_bytes, uint32_t page) {
    return get_noc_addr(dram_node, dram_node, base + page * page_bytes);
}

uint64_t get_noc_multicast_addr(uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1,
                                uint32_t address) {
    return uint64_t{x0 | y0 << 8 | x1 << 16 | y1 << 24} << 32 | address;
}

uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t address) {
    return get_noc_multicast_addr(x, y, x, y, address);
}

void noc_async_read(uint64_t from, uint32_t to, uint32_t bytes) {
    const uint32_t alignment = corner(from, 0) != dram_node ? 16 : dram_read_alignment();
    require((uint32_t(from) - to) % alignment == 0, "both ends of a read are aligned alike");
    self().reads.push_back(
        [bytes, source = remote(from, bytes), target = l1(self().core, to, bytes)] {
            std::memmove(target, source, bytes);
        });
}

void noc_async_write(uint32_t from, uint64_t to, uint32_t bytes) {
    queue_write(remote(to, bytes), to, from, bytes);
}
void noc_async_write_multicast(uint32_t from, uint64_t to, uint32_t bytes, uint32_t count) {
    multicast(from, to, bytes, count, false);
}
void noc_async_write_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t bytes,
                                            uint32_t count) {
    multicast(from, to, bytes, count, true);
}
void noc_async_read_barrier() {
    complete(self().reads);
}
void noc_async_writes_flushed() {
    complete(self().departures);
}
void noc_async_write_barrier() {
    complete(self().departures);
    complete(self().landings);
    self().has_writes = false;
}
void noc_async_atomic_barrier() {
    self().has_atomics = false;
}

uint32_t get_semaphore(uint32_t id) {
    require(id < self().stage->semaphores, "a kernel uses only semaphores that exist");
    return pointer(self().core, semaphore_base + 16 * id);
}

void noc_semaphore_inc(uint64_t to, uint32_t amount) {
    *reinterpret_cast<uint32_t *>(remote(to, 4)) += amount;
    self().has_atomics = true;
}

void noc_semaphore_set(volatile uint32_t *semaphore, uint32_t value) {
    *semaphore = value;
}
void noc_semaphore_set_remote(uint32_t from, uint64_t to) {
    noc_async_write(from, to, 4);
}
void noc_semaphore_set_multicast(uint32_t from, uint64_t to, uint32_t count) {
    multicast(from, to, 4, count, false);
}

void noc_semaphore_wait_min(volatile uint32_t *semaphore, uint32_t value) {
    wait_until([=] { return *semaphore >= value; });
}
