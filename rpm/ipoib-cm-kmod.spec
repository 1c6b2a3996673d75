# SPDX-License-Identifier: GPL-2.0
# "make kmod-rpm" fills in the version, and defines kmod_release and kmod_files.

%global debug_package %{nil}
%global _build_id_links none
# Stripping would take the module's signature off.
%global __strip /bin/true
# The package requires its kernel, and not each symbol, for which OFED may have no provider.
%global __requires_exclude_from ib_ipoib.ko$
# A kernel's release may have two hyphens, as SUSE's do.
%global _wrong_version_format_terminate_build 0
%global kmod ipoib-cm-kmod-%{kmod_release}
%global hook /usr/lib/ipoib-cm-kmod/%{kmod_release}/scripts/kmod-hook

Name:           ipoib-cm
Version:        #MODULE_VERSION#
Release:        1%{?dist}
Summary:        IP over InfiniBand driver with connected mode
License:        GPL-2.0-only
Source0:        ipoib-cm-%{version}.tar.gz

BuildRequires:  gcc make libmnl-devel

%description
%{summary}

# The kernel's release is part of the name, so that several can be installed. There are no
# weak modules, since RHEL's stable ABI lacks most of the RDMA functions that the driver calls.
%package -n %{kmod}
Summary:        IP over InfiniBand driver with connected mode (Linux %{kmod_release})
Requires:       kernel-uname-r = %{kmod_release}
Requires:       ipoibctl coreutils findutils gawk grep kmod openssl sed
Conflicts:      ipoib-cm-dkms

%description -n %{kmod}
A replacement for the kernel's ib_ipoib module that offers connected mode
(RFC 4755) on every adapter, ready built for one kernel. Removing the package
brings the previous driver back.

%package -n ipoibctl
Summary:        Show what the IP over InfiniBand driver ipoib-cm is doing
Conflicts:      ipoib-cm-dkms

%description -n ipoibctl
ipoibctl checks the driver's health, and shows its peers, paths and multicast
groups. The package ipoib-cm-dkms holds a copy of its own.

%prep
%setup -q

%build
%{?set_build_flags}
make ipoibctl

%install
make install-ipoibctl DESTDIR=%{buildroot} PREFIX=/usr
strip %{buildroot}/usr/sbin/ipoibctl
cp -pR %{kmod_files}/* %{buildroot}
install -d %{buildroot}/lib/modules/%{kmod_release}/updates

%files -n %{kmod}
%license COPYING
/usr/lib/ipoib-cm-kmod
/usr/lib/dracut
/etc/depmod.d
/etc/initramfs-tools
/lib/modules/%{kmod_release}/updates

%files -n ipoibctl
%license COPYING
%doc README.md Documentation
/usr/sbin/ipoibctl
/usr/share/man/man8/ipoibctl.8*

# By then a kernel of the same transaction has its modules and its initramfs, and a DKMS
# package that this one replaces has gone.
%posttrans -n %{kmod}
%{hook} install

# In an upgrade the driver stays until the new one has passed its check.
%preun -n %{kmod}
[ "$1" != 0 ] || %{hook} remove

# rpm counts a package as installed whatever its last scriptlet says, so "rpm -V" tells.
%verifyscript -n %{kmod}
%{hook} verify
