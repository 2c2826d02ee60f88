// One of two processes on a GPU. Its kernels run for a known time of their own, whatever the waits.
//
//     sharing FIRST_KERNEL START_NS PHASE_NS [KERNEL_NS BUSY_SHARE]...
//
// Each phase has a kernel of its own, and prints its launches and how long it lasted.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

using Clock = std::chrono::steady_clock;
using std::chrono::nanoseconds;

constexpr long LONGEST_STEP_NS = 10'000, BURST_NS = 3'000'000;

__device__ long now_ns()
{
    long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

template <int> __global__ void spin(long left_ns)
{
    for (long before = now_ns(), now; left_ns > 0; before = now)
        if ((now = now_ns()) - before < LONGEST_STEP_NS)
            left_ns -= now - before;
}

void (*const kernels[])(long) = {spin<0>, spin<1>, spin<2>, spin<3>, spin<4>,  spin<5>,
                                 spin<6>, spin<7>, spin<8>, spin<9>, spin<10>, spin<11>};

int main(int count, char **arguments)
{
    int number = atoi(arguments[1]);
    Clock::time_point end{nanoseconds{atol(arguments[2])}};
    srand(number + 1);
    cudaFree(nullptr);
    std::this_thread::sleep_until(end);
    for (int i = 4; i + 1 < count; i += 2, number++) {
        long kernel_ns = atol(arguments[i]), burst = std::max(1L, BURST_NS / kernel_ns);
        long launches = 0;
        double share = atof(arguments[i + 1]);
        Clock::time_point began = Clock::now(), next = began;
        for (end += nanoseconds{atol(arguments[3])}; Clock::now() < end; launches += burst) {
            for (long n = 0; n < burst; n++)
                kernels[number]<<<128, 128>>>(kernel_ns);
            if (cudaDeviceSynchronize() != cudaSuccess)
                return 1;
            // At random, or the two would fall into step and never meet.
            next += nanoseconds{long(burst * kernel_ns / share * (0.5 + 1.0 * rand() / RAND_MAX))};
            if (share < 1)
                std::this_thread::sleep_until(std::min(next, end));
        }
        printf("%d %ld %ld\n", number, launches, long((Clock::now() - began).count()));
    }
}
