// Memories, engines that take turns, and circular buffers.
#include "chip.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <sys/mman.h>
#include <ucontext.h>

namespace mock {
namespace {

constexpr uint32_t first_window = 1U << 28, window = 1U << 21, stack_bytes = 1U << 16;

struct Coroutine {
    Thread thread;
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(stack_bytes);
    const std::function<bool()> *condition = nullptr;
    bool is_done = false;
};

Coroutine *running;
ucontext_t scheduler;

void start() {
    const KernelEntry *entry = kernel_entries;
    while (entry->source && !self().kernel->source.ends_with(entry->source))
        entry++;
    require(entry->source, "a launch names a kernel that exists");
    entry->run();
    require(self().reads.empty() && !self().has_writes && !self().has_atomics,
            "a kernel ends with no request outstanding");
    running->is_done = true;
}

// Whatever a stage has not written reads as NaN, and so does a shard that it overlaps.
void prepare_l1(Stage &stage) {
    for (auto &[core, buffers] : stage.buffers) {
        std::memset(l1(core, semaphore_base, 256), 0, 256);
        for (auto &[index, each] : buffers) {
            const uint32_t bytes = each.pages * each.page_bytes;
            std::memset(l1(core, each.address, bytes), 0xff, bytes);
            for (auto &[other_index, other] : buffers)
                require(index == other_index || other.address < each.address ||
                            other.address >= each.address + bytes,
                        "circular buffers do not overlap");
        }
    }
}

// These two return whether anything happened.
bool take_turns(std::deque<Coroutine> &all) {
    bool moved = false;
    for (Coroutine &each : all) {
        running = &each;
        if (!each.is_done && (!each.condition || (*each.condition)())) {
            swapcontext(&scheduler, &each.context);
            moved = true;
        }
    }
    return moved;
}

bool land_writes(std::deque<Coroutine> &all) {
    bool landed = false;
    for (Coroutine &each : all) {
        landed |= !each.thread.landings.empty();
        complete(each.thread.landings);
    }
    return landed;
}

} // namespace

Chip &chip() {
    static Chip made = [] {
        const bool is_blackhole = std::getenv("MOCK_BLACKHOLE");
        Chip c = is_blackhole ? Chip{true, 13, 10, 98304, 1572864, {}}
                              : Chip{false, 8, 8, 97248, 1499136, {}};
        void *at = reinterpret_cast<void *>(uintptr_t{first_window});
        require(mmap(at, size_t{window} * c.grid_x * c.grid_y, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == at,
                "L1 can be mapped");
        return c;
    }();
    return made;
}

Thread &self() {
    return running->thread;
}

uint32_t pointer(int core, uint32_t address) {
    return first_window + core * window + address % window;
}

uint8_t *l1(int core, uint32_t address, uint32_t bytes) {
    require(address % window + bytes <= chip().l1_bytes, "an access lies within L1");
    return reinterpret_cast<uint8_t *>(uintptr_t{pointer(core, address)});
}

void require(bool holds, const char *rule) {
    if (holds)
        return;
    std::fprintf(stderr, "broken rule: %s\n", rule);
    if (running)
        std::fprintf(stderr, "in %s on core %d\n", self().kernel->source.c_str(), self().core);
    std::exit(3);
}

void wait_until(const std::function<bool()> &holds) {
    running->condition = &holds;
    if (!holds())
        swapcontext(&running->context, &scheduler);
    running->condition = nullptr;
}

void complete(Requests &requests) {
    for (const auto &request : requests)
        request();
    requests.clear();
}

void run(Stage &stage) {
    prepare_l1(stage);
    std::deque<Coroutine> all;
    std::map<std::pair<int, int>, int> engines, nocs;
    for (const Kernel &kernel : stage.kernels)
        for (const auto &[core, arguments] : kernel.arguments) {
            require(!engines[{core, kernel.engine}]++, "an engine has one kernel");
            require(kernel.engine == compute || !nocs[{core, kernel.noc}]++,
                    "a core's two movement engines take different NoCs");
            require(arguments.size() + kernel.common_arguments.size() <= 255,
                    "a kernel has at most 255 arguments");
            Coroutine &each = all.emplace_back(Thread{&stage, &kernel, core});
            getcontext(&each.context);
            each.context.uc_stack = {each.stack.data(), 0, each.stack.size()};
            each.context.uc_link = &scheduler;
            makecontext(&each.context, start, 0);
        }
    while (take_turns(all) || land_writes(all)) {
    }
    for (Coroutine &each : all) {
        running = &each;
        require(each.is_done, "no kernel hangs");
    }
    running = nullptr;
}

CircularBuffer &circular_buffer(uint32_t index) {
    auto &buffers = self().stage->buffers[self().core];
    require(buffers.count(index), "a kernel uses only circular buffers that exist");
    return buffers[index];
}

} // namespace mock

using namespace mock;

void cb_reserve_back(uint32_t index, uint32_t pages) {
    CircularBuffer &buffer = circular_buffer(index);
    require(buffer.pushed % buffer.pages + pages <= buffer.pages, "a batch does not wrap round");
    wait_until([&] { return buffer.pushed - buffer.popped + pages <= buffer.pages; });
    buffer.reserved = pages;
}

void cb_push_back(uint32_t index, uint32_t pages) {
    CircularBuffer &buffer = circular_buffer(index);
    require(pages <= buffer.reserved, "pages are reserved before they are pushed");
    buffer.reserved -= pages;
    buffer.pushed += pages;
    self().packed.merge(self().packing);
    self().packing.clear();
    self().last_pushed = index;
    buffer.is_held = self().kernel->engine == compute && pages == buffer.pages;
}

void cb_wait_front(uint32_t index, uint32_t pages) {
    CircularBuffer &buffer = circular_buffer(index);
    wait_until([&] { return buffer.pushed - buffer.popped >= pages; });
    buffer.awaited = pages;
    if (index == self().last_pushed)
        self().packed.clear();
}

void cb_pop_front(uint32_t index, uint32_t pages) {
    CircularBuffer &buffer = circular_buffer(index);
    require(pages <= buffer.awaited, "pages are awaited before they are popped");
    const uint32_t bytes = pages * buffer.page_bytes;
    std::memset(l1(self().core, get_read_ptr(index), bytes), 0xff, bytes);
    buffer.awaited -= pages;
    buffer.popped += pages;
    buffer.is_held = false;
}

uint32_t get_write_ptr(uint32_t index) {
    const CircularBuffer &buffer = circular_buffer(index);
    return pointer(self().core, buffer.address + buffer.pushed % buffer.pages * buffer.page_bytes);
}

uint32_t get_read_ptr(uint32_t index) {
    const CircularBuffer &buffer = circular_buffer(index);
    return pointer(self().core, buffer.address + buffer.popped % buffer.pages * buffer.page_bytes);
}

uint32_t mock::argument_word(int word, bool is_common) {
    const auto &words =
        is_common ? self().kernel->common_arguments : self().kernel->arguments.at(self().core);
    require(word >= 0 && size_t(word) < words.size(),
            "a kernel reads only arguments that were set");
    return words[word];
}
