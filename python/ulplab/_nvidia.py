"""NVIDIA's libraries, wherever PyTorch, an extra or a toolkit has put them."""


def library_path(name: str) -> str | None:
    """The C++ library asks when it first needs one."""
    from cuda import pathfinder

    try:
        path: str | None = pathfinder.load_nvidia_dynamic_lib(name).abs_path
    except pathfinder.DynamicLibNotFoundError:
        return None
    return path
