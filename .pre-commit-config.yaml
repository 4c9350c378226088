# The hooks use the checkout's own tools, so that they never disagree with CI about a version.
repos:
  - repo: local
    hooks:
      - id: format
        name: clang-format and ruff format
        entry: ./run format
        language: system
        pass_filenames: false
        files: \.(cpp|hpp|h|cu|cuh|cl|py|pyi)$
      - id: ruff
        name: ruff check
        entry: .venv/bin/ruff check
        language: system
        types_or: [python, pyi]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        pass_filenames: false
        types_or: [python, pyi]
