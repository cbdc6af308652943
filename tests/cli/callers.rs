//! A wrapper's callers are found however they obtain it, even if many files use its method's name.

use crate::support::{TestProject, get_string, iter_array};

const PYTHON_WRAPPER: &str = "\
import redis
class Shelf:
    def __init__(self, prefix='shop'):
        self.prefix, self.r = prefix, redis.Redis()
    def get(self, key):
        return self.r.get(f'{self.prefix}:{key}')
shared = Shelf()
def open_shelf():
    return shared
";

const JAVA_WRAPPER: &str = "\
public class Shelf {
    private redis.clients.jedis.Jedis jedis;
    public String get(String key) { return jedis.get(\"shop:\" + key); }
}
";

/// Whether the key that `files` pass to the wrapper is listed.
fn is_caller_found(extension: &str, files: &[(&str, &str)]) -> bool {
    let project = TestProject::new();
    project.write_file("app/__init__.py", "").write_file("app/shelf.py", PYTHON_WRAPPER);
    project.write_file("Shelf.java", JAVA_WRAPPER);
    for n in 0..12 {
        project.write_file(&format!("other{n}.py"), "def f(row):\n    return row.get('id')\n");
        let java = format!("class Other{n} {{ Object f(Map row) {{ return row.get(1); }} }}");
        project.write_file(&format!("Other{n}.java"), java);
    }
    for (stem, code) in files {
        project.write_file(&format!("{stem}.{extension}"), code);
    }
    let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
    iter_array(&inventory["keys"]).any(|key| get_string(&key["glob"]).ends_with(":cart"))
}

#[test]
fn python_callers_are_found() {
    let cases: &[&[(&str, &str)]] = &[
        &[(
            "a",
            "from app.shelf import Shelf\nclass A:\n    def __init__(self, it: Shelf):\n        self._x = it\n    def f(self):\n        self._x.get('cart')\n",
        )],
        &[(
            "a",
            "from app.shelf import open_shelf\ndef f():\n    x = open_shelf()\n    y = x\n    y.get('cart')\n",
        )],
        &[("a", "from app.shelf import Shelf as Rack\nRack('mill').get('cart')\n")],
        &[("a", "from app.shelf import shared\nload = shared.get\nload('cart')\n")],
        &[
            ("app/__init__", "from .shelf import shared as x\n"),
            ("a", "from app import x\nx.get('cart')\n"),
        ],
        &[
            ("racks", "from app.shelf import Shelf as _Base\nclass Rack(_Base): pass\n"),
            ("a", "from racks import Rack\nRack().get('cart')\n"),
        ],
        &[
            (
                "kinds",
                "from app.shelf import Shelf\nGiven = Annotated[Shelf, 'doc']\nLoop = Annotated[Loop, 1]\n",
            ),
            (
                "a",
                "from kinds import Given, Loop\ndef f(x: Given, y: Loop):\n    x.get('cart')\n    y.get(1)\n",
            ),
        ],
        &[
            ("main", "from app.shelf import Shelf\nfrom a import A\nA(Shelf())\n"),
            (
                "a",
                "class A:\n    def __init__(self, x):\n        self.x = x\n    def f(self):\n        self.x.get('cart')\n",
            ),
        ],
    ];
    for files in cases {
        assert!(is_caller_found("py", files), "{files:?}");
    }
    assert!(!is_caller_found("py", &[("a", "from app.shelf import Shelf\n{}.get('cart')\n")]));
}

#[test]
fn java_callers_are_found() {
    let user =
        |members: &str, body: &str| format!("class A {{\n{members}\nvoid f() {{\n{body}\n}}\n}}");
    for (members, body) in [
        ("private Shelf\n    x;", "x // why\n.get(\"cart\");"),
        ("private Shelf first, x;", "x.get(\"cart\");"),
        ("List<Shelf> all;", "for (var x : all) x.get(\"cart\");"),
        ("Map<String, Shelf> all;", "all.get(\"a\").get(\"cart\");"),
        ("Optional<Shelf> x;", "x.ifPresent(it -> it.get(\"cart\"));"),
        ("Optional<Shelf> x;", "x.orElseThrow().get(\"cart\");"),
        ("ObjectProvider<Shelf> x;", "x.getObject().get(\"cart\");"),
        ("Supplier<Shelf> x;", "x.get().get(\"cart\");"),
        ("Bean bean;", "bean.getKept().get(\"cart\");"),
        ("Pair pair;", "pair.part().get(\"cart\");"),
    ] {
        let files = [
            ("A", &*user(members, body)),
            ("Bean", "import lombok.Getter;\n@Getter class Bean {\n    private Shelf kept;\n}"),
            ("Pair", "record Pair(int n, Shelf part) {}"),
        ];
        assert!(is_caller_found("java", &files), "{members} {body}");
    }
    let by_key = user("Map<Shelf, Properties> all;", "all.get(null).get(\"cart\");");
    assert!(!is_caller_found("java", &[("A", &by_key)]));
}
