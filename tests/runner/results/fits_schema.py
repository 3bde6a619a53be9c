"""fits_schema.py SCHEMA FILE...: checks JSON, JSON-lines and YAML files against a schema."""
import json
import sys

import jsonschema


def documents(path):
    with open(path, encoding="utf-8") as file:
        if path.endswith(".jsonl"):
            return [json.loads(line) for line in file]
        if path.endswith(".yaml"):
            import yaml

            return [yaml.safe_load(file)]
        return [json.load(file)]


def main(schema_path, *paths):
    schema = documents(schema_path)[0]
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    problems = [
        f"{path}: {'/'.join(map(str, error.absolute_path))}: {error.message[:200]}"
        for path in paths
        for document in documents(path)
        for error in kind(schema).iter_errors(document)
    ]
    return "\n".join(problems[:20]) or 0


sys.exit(main(*sys.argv[1:]))
