# SPDX-License-Identifier: GPL-2.0
# Tells rpm what a host with glibc 2.%%{glibc} has, so that it can check our dependencies.
# It also has the packages in %%{has}.

Name:           host
Version:        2.%{glibc}
Release:        1
Summary:        Stand-in for a distribution's packages
License:        GPL-2.0-only
BuildArch:      noarch
Provides:       /bin/sh /bin/bash coreutils findutils gawk grep kmod openssl sed kernel-core rtld(GNU_HASH)
Provides:       %{has}
Provides:       libmnl.so.0()(64bit) libmnl.so.0(LIBMNL_1.0)(64bit) libmnl.so.0(LIBMNL_1.1)(64bit)
Provides:       libc.so.6()(64bit)
Provides:       %(printf 'libc.so.6(GLIBC_2.%%s)(64bit) ' 2.5 3.2 3.3 3.4 $(seq 3 %{glibc}))

%description
%{summary}

%files
