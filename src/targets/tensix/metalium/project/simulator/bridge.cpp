// Joins TT-Metalium 0.59.0, which is older than its own support for ttsim, to libttsim.so. These
// definitions take the place of those with which its simulated device talks to another process.
// With TTSIM_CLOCKS set, it prints the clocks of the boot and of each stage.
#include "../host/model.hpp"

#include <umd/device/tt_silicon_driver_common.hpp>
#include <umd/device/tt_soc_descriptor.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>

// What we replace of tt_simulation_device.h, which includes a header that the package lacks.
struct tt_SimulationHost {
    tt_SimulationHost();
    ~tt_SimulationHost();
    void *socket = nullptr, *dialer = nullptr;
};

struct tt_SimulationDeviceInit {
    tt_SimulationDeviceInit(const std::filesystem::path &folder);
    std::filesystem::path simulator_directory;
    tt_SocDescriptor soc_descriptor;
};

struct tt_SimulationDevice {
    void start_device();
    void close_device();
    void write_to_device(tt_xy_pair core, const void *bytes, uint64_t address, uint32_t size);
    void read_from_device(tt_xy_pair core, void *bytes, uint64_t address, uint32_t size);
    void send_tensix_risc_reset(tt_xy_pair core, const TensixSoftResetOptions &options);
    void send_tensix_risc_reset(const TensixSoftResetOptions &options);
};

extern "C" {
void libttsim_init();
void libttsim_clock(uint32_t clocks);
uint32_t libttsim_pci_config_rd32(uint32_t device, uint32_t offset);
void libttsim_pci_mem_rd_bytes(uint64_t address, void *bytes, uint32_t size);
void libttsim_pci_mem_wr_bytes(uint64_t address, const void *bytes, uint32_t size);
}

namespace {

constexpr uint64_t window = 0x100000000, window_setting = window + 0x1fc00000;
constexpr uint32_t blackhole_id = 0xb140, reset_register = 0xffb121b0, reset_bits = 0x47800;
constexpr uint32_t most_polled_bytes = 64, clocks_between_polls = 50;

const bool is_blackhole = tilewright::model.architecture == tilewright::Architecture::blackhole;
std::optional<tt_SocDescriptor> chip;
std::mutex lock;
uint64_t clocks; // since the host last did more than poll

// prepare.py has made PRIVATE_METALIUM.
[[maybe_unused]] const int environment = [] {
    setenv("TT_METAL_SLOW_DISPATCH_MODE", "1", true);
    setenv("TT_METAL_HOME", PRIVATE_METALIUM "/libexec/tt-metalium", true);
    setenv("TT_METAL_CACHE", PRIVATE_METALIUM "/cache", true);
    return setenv("TT_METAL_SIMULATOR",
                  is_blackhole ? PRIVATE_METALIUM "/blackhole" : PRIVATE_METALIUM "/wormhole",
                  true);
}();

// Points the PCI window at a core's memory, and returns the window's size.
uint64_t aim_window(tt_xy_pair core, uint64_t address) {
    if (!is_blackhole) {
        const uint64_t setting = address >> 20 | (core.x | core.y << 6) << 16;
        libttsim_pci_mem_wr_bytes(window_setting, &setting, sizeof setting);
        return 1 << 20;
    }
    if (core.x == 0 || core.x == 9) // the DRAM's columns
        core = chip->translate_coord_to(core, CoordSystem::VIRTUAL, CoordSystem::TRANSLATED);
    const uint32_t setting[] = {uint32_t(address >> 21), uint32_t((core.x | core.y << 6) << 11), 0};
    for (int i = 0; i < 3; i++)
        libttsim_pci_mem_wr_bytes(window_setting + 4 * i, &setting[i], 4);
    return 1 << 21;
}

// Not before Metalium has started run.sh: with the chip's DRAM mapped, a fork may fail.
void power_on() {
    static bool is_on;
    if (std::exchange(is_on, true))
        return;
    libttsim_init();
    if ((libttsim_pci_config_rd32(0, 0) >> 16 == blackhole_id) != is_blackhole)
        throw std::runtime_error(is_blackhole ? "the model needs the libttsim.so of Blackhole"
                                              : "the model needs the libttsim.so of Wormhole");
}

// The chip runs only while the host polls it.
template <typename Byte, typename Move>
void transfer(tt_xy_pair core, uint64_t address, Byte *bytes, uint32_t size, bool polls,
              Move move) {
    const std::lock_guard guard(lock);
    power_on();
    for (uint32_t done = 0, part; done < size; done += part) {
        const uint64_t reach = aim_window(core, address + done), start = (address + done) % reach;
        part = std::min<uint64_t>(size - done, reach - start);
        move(window + start, bytes + done, part);
    }
    if (polls)
        libttsim_clock(clocks_between_polls);
    else if (clocks && getenv("TTSIM_CLOCKS"))
        std::fprintf(stderr, "ttsim clocks: %llu\n", static_cast<unsigned long long>(clocks));
    clocks = polls ? clocks + clocks_between_polls : 0;
}

tt::umd::HarvestingMasks harvesting() {
    if (!is_blackhole)
        return {};
    return {.eth_harvesting_mask = 0x120, .pcie_harvesting_mask = 2};
}

} // namespace

tt_SimulationHost::tt_SimulationHost() = default;
tt_SimulationHost::~tt_SimulationHost() = default;

tt_SimulationDeviceInit::tt_SimulationDeviceInit(const std::filesystem::path &folder)
    : simulator_directory(folder),
      soc_descriptor(folder / "soc_descriptor.yaml", true, harvesting()) {
    chip = soc_descriptor;
}

void tt_SimulationDevice::start_device() {}
void tt_SimulationDevice::close_device() {}

void tt_SimulationDevice::write_to_device(tt_xy_pair core, const void *bytes, uint64_t address,
                                          uint32_t size) {
    transfer(core, address, static_cast<const char *>(bytes), size, false,
             libttsim_pci_mem_wr_bytes);
}

void tt_SimulationDevice::read_from_device(tt_xy_pair core, void *bytes, uint64_t address,
                                           uint32_t size) {
    transfer(core, address, static_cast<char *>(bytes), size, size <= most_polled_bytes,
             libttsim_pci_mem_rd_bytes);
}

void tt_SimulationDevice::send_tensix_risc_reset(tt_xy_pair core,
                                                 const TensixSoftResetOptions &options) {
    const uint32_t word = static_cast<uint32_t>(options) & reset_bits;
    write_to_device(core, &word, reset_register, sizeof word);
}

void tt_SimulationDevice::send_tensix_risc_reset(const TensixSoftResetOptions &) {}

// Metalium sleeps 100 ms between its polls of a simulator.
extern "C" int nanosleep(const timespec *time, timespec *left) {
    if (time->tv_sec == 0 && time->tv_nsec == 100000000)
        return 0;
    const int failure = clock_nanosleep(CLOCK_REALTIME, 0, time, left);
    errno = failure ? failure : errno;
    return failure ? -1 : 0;
}
