package sqltest

import (
	"bytes"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

const mysqlAccount = `CREATE USER IF NOT EXISTS 'stockade'@'127.0.0.1' IDENTIFIED BY 'test-password';
GRANT ALL ON *.* TO 'stockade'@'127.0.0.1' WITH GRANT OPTION;
`

// StartMySQL starts a MariaDB or MySQL server with its default durability. The
// arguments are those of mysqld: StartMySQL(t, "--innodb-buffer-pool-size=1G").
func StartMySQL(tb TB, args ...string) *Server {
	tb.Helper()
	s := newServer(tb)
	daemon := findMySQLProgram(tb, "mariadbd", "/usr/sbin/mariadbd", "mysqld", "/usr/sbin/mysqld")
	// Servers that share a tmpdir delete each other's temporary tables.
	common := []string{"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir}

	version, err := exec.Command(daemon, "--version").Output()
	must(tb, err)
	if bytes.Contains(version, []byte("MariaDB")) {
		install := findMySQLProgram(tb, "mariadb-install-db", "mysql_install_db")
		run(tb, s.unprivileged(slices.Concat([]string{install}, common,
			[]string{"--skip-test-db", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0"})...))
	} else {
		run(tb, s.unprivileged(slices.Concat([]string{daemon}, common, []string{"--initialize-insecure"})...))
		common = append(common, "--mysqlx=OFF")
	}

	account := filepath.Join(s.dir, "account.sql")
	must(tb, os.WriteFile(account, []byte(mysqlAccount), 0o644))
	s.command = slices.Concat([]string{daemon}, common, []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--socket=mysql.sock", "--skip-name-resolve",
		"--init-file=" + account, "--max-connections=500", "--character-set-server=utf8mb4",
	}, args)
	s.dsnFormat, s.adminName = "mysql://stockade:test-password@%s/%s", "mysql"
	s.stop, s.crash = syscall.SIGTERM, os.Kill
	s.Restart()
	return s
}

// findMySQLProgram looks only in the folder that STOCKADE_TEST_MYSQL names, if that is set.
func findMySQLProgram(tb TB, candidates ...string) string {
	tb.Helper()
	if folder := os.Getenv("STOCKADE_TEST_MYSQL"); folder != "" {
		for i, candidate := range candidates {
			candidates[i] = filepath.Join(folder, filepath.Base(candidate))
		}
	}
	return findProgram(tb, candidates...)
}

func mysqlLogin(dsn *url.URL) []string {
	password, _ := dsn.User.Password()
	return []string{
		"--no-defaults", "--protocol=tcp", "--host=" + dsn.Hostname(), "--port=" + dsn.Port(),
		"--user=" + dsn.User.Username(), "--password=" + password,
	}
}

func backUpMySQL(tb TB, dsn, target *url.URL, file string) (restore func()) {
	tb.Helper()
	run(tb, exec.Command(findMySQLProgram(tb, "mariadb-dump", "mysqldump"), slices.Concat(mysqlLogin(dsn), []string{
		"--single-transaction", "--hex-blob", "--add-drop-database", "--result-file=" + file, "--databases", dsn.Path[1:],
	})...))
	return func() {
		tb.Helper()
		dump, err := os.Open(file)
		must(tb, err)
		defer dump.Close()
		client := exec.Command(findMySQLProgram(tb, "mariadb", "mysql"), mysqlLogin(target)...)
		client.Stdin = dump
		run(tb, client)
	}
}
