"""What was released keeps working: the baseline may only be added to."""

import os
import shutil
from pathlib import Path

import abi
from support import ROOT, Case

BUILD = Path(os.environ.get("RINGTAIL_BUILD", ROOT / "build"))


class Abi(Case):
    def setUp(self):
        super().setUp()
        self.need_program("abidiff", "abigail-tools")

    def breaks_after(self, *edits):
        """Each edit is a header, a text in it, and what replaces that."""
        include = self.folder / "include"
        shutil.copytree(ROOT / "include", include, dirs_exist_ok=True)
        for name, old, new in edits:
            header = include / "ringtail" / name
            self.assertIn(old, header.read_text())
            header.write_text(header.read_text().replace(old, new, 1))
        return abi.breaks("headers", abi.describe_headers(include))

    def test_the_headers_keep_every_released_type_and_constant(self):
        report = self.breaks_after()
        self.assertFalse(report, report)

    def test_the_libraries_keep_their_sonames_and_every_released_symbol(self):
        for name in abi.LIBRARIES:
            report = abi.breaks(name, abi.describe_library(BUILD / f"{name}.so"))
            self.assertFalse(report, report)

    def test_a_missing_symbol_is_noticed(self):
        other = abi.describe_library(BUILD / "libringtail.so")
        self.assertIn("ringtail_recorder_open", abi.breaks("libringtail-profile", other))

    def test_additions_pass(self):
        report = self.breaks_after(
            ("common.h", "RINGTAIL_API const", "RINGTAIL_API int ringtail_new(void);\n"
                                               "RINGTAIL_API const"),
            ("record.h", "};\n\n/* A privilege", "RINGTAIL_RECORD_NEW };\n\n/* A privilege"),
            ("record.h", "bool late;", "bool late; bool in_padding; int more;"),
            ("record.h", "ringtail_aux *aux;", "ringtail_aux *aux, *new;"),
            ("ring.h", "uint64_t dropped;", "uint64_t dropped, more;"))
        self.assertFalse(report, report)

    def test_every_kind_of_break_is_noticed(self):
        for named, *edit in (
                ("ringtail_ring_flush", "ring.h", "ringtail_ring_flush", "ringtail_ring_renamed"),
                ("ringtail_ring_write", "ring.h", "uint16_t misc", "uint64_t misc"),
                ("ringtail_ring_stats", "ring.h", "uint64_t bytes;", "uint64_t new, bytes;"),
                ("ringtail_ring_stats", "ring.h", "uint64_t dropped;", "double dropped, more;"),
                ("ringtail_ring_stats", "ring.h", "uint64_t dropped;", "uint64_t renamed;"),
                ("ringtail_error", "common.h", "char remedy[512];", "char remedy[512], padding;"),
                ("RINGTAIL_EVENT_NO_IDLE", "event.h", "NO_IDLE = 1 << 7", "NO_IDLE = 1 << 20"),
                ("ringtail_task", "record.h", "int32_t parent_tid;", "int64_t parent_tid;"),
                ("RINGTAIL_LEVEL_USER_DEFERRED", "record.h", "RINGTAIL_LEVEL_USER_DEFERRED,", ""),
                ("RINGTAIL_NO_CPU", "record.h", "NO_CPU (-1)", "NO_CPU (-2)")):
            with self.subTest(edit):
                self.assertIn(named, self.breaks_after(edit))
