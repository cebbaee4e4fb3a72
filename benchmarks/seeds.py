"""The main job over five seeds: `python -m benchmarks.seeds`."""

import harness


def main() -> None:
    print("| Seed | Exit status | Not as expected |\n|--:|--:|---|")
    for seed in range(1, 6):
        run = harness.run(seed=seed).summary
        surprises = [
            f"{title}/{name}: {each.verdict}. {each.reason}"
            for title, model in run.models.items()
            for name, each in model.implementations.items()
            if not each.as_expected
        ]
        print(f"| {seed} | {run.exit_status} | {' '.join(surprises)} |", flush=True)


if __name__ == "__main__":
    main()
