# A gate for pull requests. Copy it to .github/workflows/, and commit evals/baseline.json.gz from `ragvet export`.
name: RAG gate
on: pull_request
permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Your system's requirements, with ragvet among them.
      - run: pip install -r requirements.txt

      - name: Cache the judge's models
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: ragvet-models-${{ hashFiles('requirements.txt') }}
          restore-keys: ragvet-models-
      - name: Restore findings, so that unchanged answers are not judged again
        uses: actions/cache/restore@v4
        with:
          path: .ragvet
          key: ragvet-findings-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ragvet-findings-

      - name: Evaluate and gate
        run: |
          # Exit 4 still leaves a run, and the gate then reports evaluator_down.
          ragvet eval evals/questions.csv --target my_app:answer --name candidate || [ $? = 4 ]
          code=0
          ragvet gate evals/baseline.json.gz candidate --junit gate.xml --markdown gate.md || code=$?
          [ ! -f gate.md ] || cat gate.md >> "$GITHUB_STEP_SUMMARY"
          if [ "$code" = 3 ]; then
            echo "::warning title=RAG gate::Inconclusive: too few cases to prove that nothing got worse."
            code=0
          fi
          exit "$code"

      - name: Save findings, even when the gate fails
        if: always()
        uses: actions/cache/save@v4
        with:
          path: .ragvet
          key: ragvet-findings-${{ github.run_id }}-${{ github.run_attempt }}
