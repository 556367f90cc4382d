"""What the text of a program shows for certain. Each function takes code without comments."""

import re
from functools import lru_cache

_WORD = re.compile(r"\w+")
_OWN_INDEX = r"get_global_id\s*\(\s*0\s*\)"


@lru_cache(maxsize=256)
def body_of(kernel: str, code: str) -> str:
    """The code of each definition of a kernel, or all the code if that can't be found."""
    bodies = []
    for start in re.finditer(rf"\bvoid\s+{kernel}\s*\([^{{;]*\{{", code):
        depth = 1
        for brace in re.compile(r"[{}]").finditer(code, start.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                bodies.append(code[start.end() : brace.start()])
                break
        else:
            return code
    return "\n".join(bodies) if bodies else code


def keeps_to_own_element(pointer: str, body: str, macros: str) -> bool:
    """Whether a pointer is only ever indexed by get_global_id(0), and so needs no more elements.

    `macros` is all the text in which a macro may be defined.
    """
    indices = re.findall(rf"(&\s*)?\b{pointer}\b\s*(?:\[\s*({_OWN_INDEX}|\w+)\s*\])?", body)
    names = {index for _, index in indices if not index.startswith("get_global_id")}
    hidden = {pointer, *names} & set(_WORD.findall(macros))
    plain = not any(address or not index for address, index in indices)
    return plain and not hidden and all(_is_own_index(name, body) for name in names)


def macros_in(code: str) -> str:
    """The lines that define macros."""
    return "\n".join(re.findall(r"#\s*define.*", code))


@lru_cache(maxsize=64)
def without(kernels: frozenset[str], code: str) -> str:
    """Code less plain `#if 0` blocks, and less the bodies of these kernels if none is called."""
    code = re.sub(r"(?m)^\s*#\s*if\s+0\s*$[^#]*(?=#\s*(?:else|elif|endif))", "", code)
    for kernel in kernels:
        body = body_of(kernel, code)
        if (
            len(re.findall(rf"\b{kernel}\s*\(", code)) == 1
            and body != code
            and "define" not in body
        ):
            code = code.replace(f"{{{body}}}", "{}") if code.count(f"{{{body}}}") == 1 else code
    return code


@lru_cache(maxsize=64)
def unused(names: tuple[str, ...], code: str) -> list[str]:
    """The names that code neither holds nor could paste together."""
    words, pastes = set(_WORD.findall(code)), "##" in code

    def pasted(name: str) -> bool:
        starts = (at for at in range(1, len(name)) if name[:at] in words)
        return pastes and any(name[at:] in words or pasted(name[at:]) for at in starts)

    return [name for name in names if name not in words and not pasted(name)]


def _is_own_index(name: str, body: str) -> bool:
    """Whether a variable is set to get_global_id(0), and is never changed or declared again."""
    rest, count = re.subn(rf"\b{name}\s*=\s*{_OWN_INDEX}\s*[;,]", "", body)
    changed = rf"\b{name}\s*\)*\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)"
    changed += rf"|(?:\+\+|--|(?<!&)&)[\s(]*{name}\b"
    return count > 0 and not re.search(changed, rest)
