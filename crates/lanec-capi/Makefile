# Builds and installs the C library, its header and its pkg-config file:
#   make -C crates/lanec-capi && sudo make -C crates/lanec-capi install

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
CARGO ?= cargo
# Where Cargo has left the libraries.
BUILT ?= $(or $(CARGO_TARGET_DIR),../../target)/release

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml ../../Cargo.toml 2>/dev/null | head -n 1)

ifeq ($(OS),Windows_NT)
  SHARED = lanec_capi.dll
  SHAREDDIR ?= $(PREFIX)/bin
  ARCHIVES = liblanec_capi.a liblanec_capi.dll.a
  PRIVATE_LIBS = -lntdll -luserenv -lws2_32 -ldbghelp
else
  SHARED = liblanec_capi.$(if $(filter Darwin,$(shell uname -s)),dylib,so)
  SHAREDDIR ?= $(LIBDIR)
  ARCHIVES = liblanec_capi.a
  PRIVATE_LIBS = -lm -lpthread -ldl
endif

.PHONY: all install

all:
	$(CARGO) build --release -p lanec-capi

# It doesn't build, since root may have no Cargo.
install:
	@test -f "$(BUILT)/$(SHARED)" || { echo "$(BUILT)/$(SHARED) is missing: run make first" >&2; exit 1; }
	install -d "$(DESTDIR)$(INCLUDEDIR)" "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(DESTDIR)$(SHAREDDIR)"
	install -m 644 include/lanec.h "$(DESTDIR)$(INCLUDEDIR)"
	install -m 644 $(ARCHIVES:%="$(BUILT)/%") "$(DESTDIR)$(LIBDIR)"
	install -m 755 "$(BUILT)/$(SHARED)" "$(DESTDIR)$(SHAREDDIR)"
	printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: lanec' \
	  'Description: Compiles SIMD and matrix kernels from LLVM IR' 'Version: $(VERSION)' \
	  'Cflags: -I"$${includedir}"' 'Libs: -L"$${libdir}" -llanec_capi' 'Libs.private: $(PRIVATE_LIBS)' \
	  >"$(DESTDIR)$(LIBDIR)/pkgconfig/lanec.pc"
