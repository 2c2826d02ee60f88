# shellcheck shell=sh disable=SC2154
# Sourced, with $gputap_lib naming the hooks' folder: does what environment.py does, where the
# variables are only known later. It starts no program and prints nothing. A list that has a hook
# of gputap's already is left alone, since two would count everything twice.
case ${LD_PRELOAD-} in
*libgputap_cuda.so*) ;;
*) LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$gputap_lib/libgputap_cuda.so" ;;
esac
case ${HSA_TOOLS_LIB-} in
*libgputap_hsa.so*) ;;
*) HSA_TOOLS_LIB="${HSA_TOOLS_LIB:+$HSA_TOOLS_LIB }$gputap_lib/libgputap_hsa.so" ;;
esac
case ${ASAN_OPTIONS-} in
*verify_asan_link_order*) ;;
*) ASAN_OPTIONS="${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0" ;;
esac
HSA_TOOLS_ROCPROFILER_V1_TOOLS="${HSA_TOOLS_ROCPROFILER_V1_TOOLS:-1}"
export LD_PRELOAD HSA_TOOLS_LIB ASAN_OPTIONS HSA_TOOLS_ROCPROFILER_V1_TOOLS
unset gputap_lib
