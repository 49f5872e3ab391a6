"""Devices and streams: device.h and stream.h."""

from pumice._library import check, fetch, ffi, lib, text


class Device:
    """A device by name, such as "cpu" or "cuda:0". None is the default device."""

    def __init__(self, name: str | None = None) -> None:
        self.handle = fetch("pumice_device *", lib.pumice_device_find, name.encode() if name else ffi.NULL)
        info = lib.pumice_device_describe(self.handle)
        self.name = text(info.name)
        self.model = text(info.model)
        self.isa = text(info.isa)
        self.threads: int = info.threads
        self.memory_bytes: int = info.memory_bytes


class Stream:
    """Orders work on a device. `executor` is the address of a C parallel loop that replaces its threads."""

    def __init__(self, device: str | None = None, *, threads: int = 0, executor: int = 0) -> None:
        options = ffi.new("pumice_stream_options *")
        options.device = Device(device).handle if device else ffi.NULL
        options.threads = threads
        options.executor = ffi.cast("pumice_executor", executor)
        handle = fetch("pumice_stream *", lib.pumice_stream_create, options)
        self.handle = ffi.gc(handle, lib.pumice_stream_destroy)
        self.device = Device(text(lib.pumice_device_describe(lib.pumice_stream_device(handle)).name))

    def wait(self) -> None:
        """Blocks until the stream's work is done."""
        check(lib.pumice_stream_wait(self.handle))

    def memcpy(self, source: int, size: int, destination: int) -> None:
        """Copies `size` bytes between addresses of the host or the device, in stream order."""
        check(
            lib.pumice_memcpy(self.handle, ffi.cast("void *", source), size, ffi.cast("void *", destination))
        )

    def force_solver(self, name: str | None) -> None:
        """Makes later calls and plans use the named solver. None restores the usual choice."""
        check(lib.pumice_stream_force_solver(self.handle, name.encode() if name else ffi.NULL))
