"""Shows keelblas to threadpoolctl, which knows libraries only by a list of file names."""

from ._library import text


def register() -> None:
    """Does nothing without threadpoolctl 3.2 or later."""
    try:
        from threadpoolctl import LibController, register
    except ImportError:
        return

    class Controller(LibController):
        user_api = "blas"
        internal_api = "keelblas"
        # The dot keeps the crash recorder and the rescue library out.
        filename_prefixes = ("libkeelblas.",)

        def get_num_threads(self) -> int:
            return int(self.dynlib.keelblas_get_num_threads())

        def set_num_threads(self, num_threads: int) -> None:
            # Leaving a limit sets the old count again. If that is the default it must not become
            # a fixed count, which would no longer follow torch.set_num_threads upwards.
            self.dynlib.keelblas_set_num_threads(0)
            if self.get_num_threads() != num_threads:
                self.dynlib.keelblas_set_num_threads(num_threads)

        def get_version(self) -> str:
            return text(self.dynlib, "keelblas_version")

        def set_additional_attributes(self) -> None:
            self.architecture = text(self.dynlib, "keelblas_kernel_name")

    register(Controller)
