"""Makes a report cheap, where a test is about something else than its attacks."""

from ladderlab.assessments.key_recovery import assessment as key_recovery


def only_attacks(monkeypatch, *names):
    monkeypatch.setattr(
        key_recovery, "ASSESSMENTS", [it for it in key_recovery.ASSESSMENTS if it.name in names]
    )
