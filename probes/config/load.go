package config

// Load reads the minion config in dir.
func Load(dir string, in Installation) Config { return LoadWith(dir, in, nil) }

// LoadWith reads the config as if the files in overlay had that content.
func LoadWith(dir string, _ Installation, _ map[string][]byte) Config { return Config{Dir: dir} }

// DefaultDirs lists where this platform keeps Salt's config, the likeliest first.
func DefaultDirs() []string { return []string{"/etc/salt"} }

// InstallDirs lists where this platform's packages install Salt.
func InstallDirs() []string { return []string{"/opt/saltstack/salt"} }

// LoadMaster reads the master config in dir.
func LoadMaster(dir string) MasterConfig { return MasterConfig{Dir: dir} }
