// Part of abi_check.cpp: the declarations in abi_profile.h.
