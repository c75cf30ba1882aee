"""The extension's entry points. They import late, because pytest loads this file without bpy."""


def register() -> None:
    from . import dhik_addon

    dhik_addon.register()


def unregister() -> None:
    from . import dhik_addon

    dhik_addon.unregister()
