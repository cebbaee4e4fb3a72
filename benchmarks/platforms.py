"""Whether each engine's packages solve on each platform: `python -m benchmarks.platforms`.

This solves, and installs nothing. A mirror that holds part of conda-forge reports too little.
"""

import asyncio

import rattler
import rattler.exceptions
from rattler.package.build_string import BuildString

from harness.engines import ENGINES
from harness.engines.protocol import COMPILER_PACKAGES, COMPILERS

SYSTEMS = {
    "linux": {"__unix": "0", "__linux": "5.10", "__glibc": "2.28"},
    "osx": {"__unix": "0", "__osx": "13"},
}


async def outcome(packages: tuple[str, ...], platform: str) -> str:
    specs = [COMPILERS[platform] if each == COMPILER_PACKAGES[0] else each for each in packages]
    virtual = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), BuildString("0")
        )
        for name, version in SYSTEMS[platform.partition("-")[0]].items()
    ]
    try:
        platforms = [rattler.Platform(platform), rattler.Platform("noarch")]
        await rattler.solve(["conda-forge"], specs, platforms=platforms, virtual_packages=virtual)
    except rattler.exceptions.SolverError as error:
        return f"{' '.join(str(error).split()):.150}"
    return "solves"


async def main() -> None:
    for platform in COMPILERS:
        for engine in (each for each in ENGINES.values() if each.packages):
            print(f"{platform:14} {engine.name:7} {await outcome(engine.packages, platform)}")


if __name__ == "__main__":
    asyncio.run(main())
