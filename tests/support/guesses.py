"""What an attack handed to its judge, which a result does not keep."""

from dataclasses import replace
from unittest.mock import patch

import ladderlab
from ladderlab.assessments.key_recovery.judge import Judge


def attack_with_guess(name, capture, **options):
    """The result of `ladderlab.attack`, and the attack's guess on `capture`."""
    guesses, judge_run = [], Judge.run

    def run(judge, *arguments):
        def remembering(view):
            guesses.append(judge.attack.run(view))
            return guesses[-1]

        return judge_run(replace(judge, attack=replace(judge.attack, run=remembering)), *arguments)

    with patch.object(Judge, "run", run):
        return ladderlab.attack(name, capture, **options), guesses[0]
