"""The Debian package. It is only unpacked, never installed."""

from outside import BUILD, VERSION, OutsideCase


class Package(OutsideCase):
    def test_the_package_is_whole_and_its_contents_build_the_examples(self):
        self.need_program("dpkg-shlibdeps", "dpkg-dev")
        self.need_program("file", "file")
        self.run_tool("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob(f"ringtail_{VERSION}_*.deb")

        depends = self.run_tool("dpkg-deb", "--field", package, "Depends")
        for library in ("libc6", "libdw1", "libelf1", "libncursesw6", "libzstd1"):
            self.assertIn(library, depends)
        self.assertNotRegex(depends, "ringtail|-dev|curl")
        self.assertIn("libcurl4", self.run_tool("dpkg-deb", "--field", package, "Recommends"))
        for entry in self.run_tool("dpkg-deb", "--contents", package).splitlines():
            self.assertRegex(entry, r"^(drwxr-xr-x|-rw.r-.r-.|lrwxrwxrwx) root/root .* \./usr/")
        self.run_tool("dpkg-deb", "--control", package, "control")
        self.assertIn("ldconfig", (self.folder / "control" / "postinst").read_text())

        self.run_tool("dpkg", "-x", package, "root")
        self.use_prefix(self.folder / "root" / "usr")
        self.assertIn("MIT License", (self.prefix / "share/doc/ringtail/copyright").read_text())
        self.assertIn(".TH", self.run_tool("zcat", self.prefix / "share/man/man1/ringtail.1.gz"))
        self.assertTrue((self.prefix / "lib/systemd/system/ringtail.service").is_file())
        self.assert_program_runs()
        self.assert_examples_build_and_run()
