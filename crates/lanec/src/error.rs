//! The one error type.

use lanec_array::Failure;
use lanec_driver::Excerpt;
use std::fmt;
use std::ops::Range;
use std::panic::Location;

/// A result whose error is an [`Error`].
///
/// ```
/// fn square(n: usize) -> lanec::Result<lanec::Gemm<f32>> {
///     lanec::Gemm::new(n, n, n)
/// }
/// assert!(square(8).is_ok());
/// ```
pub type Result<T> = std::result::Result<T, Error>;

/// Why lanec refused something. It prints with its place and, for IR text, the line itself.
///
/// ```
/// let error = lanec::Module::parse("define void @f() {\n  frob\n}").unwrap_err();
/// assert!(error.to_string().starts_with("2:3: "));
/// assert!(error.to_string().ends_with("  frob\n  ^~~~"));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    excerpt: Option<Excerpt>,
    failure: Option<Box<Failure>>,
}

/// The step that failed.
///
/// ```
/// let error = lanec::Compiler::new().cpu("pentium4").object(lanec::Module::new()).unwrap_err();
/// assert_eq!(error.kind(), lanec::ErrorKind::Target);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text isn't valid IR.
    Parse,
    /// A builder was given shapes or values that don't fit together.
    Build,
    /// There is no code for the triple, the CPU or the features.
    Target,
    /// The program uses something unsupported, passes a limit or lacks a symbol.
    Compile,
    /// A function is missing or has another signature, an argument doesn't fit, or the call itself failed.
    Call,
}

/// A place in IR text, or in the Rust code that called a builder.
///
/// ```
/// let text = "define void @f() {\n  frob\n}";
/// let error = lanec::Module::parse(text).unwrap_err();
/// let span = error.span().unwrap();
/// assert_eq!((span.file, span.line, span.column), (None, 2, 3));
/// assert_eq!(&text[span.bytes.clone().unwrap()], "frob");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The Rust file, for a builder's error.
    pub file: Option<&'static str>,
    /// Counted from one.
    pub line: usize,
    /// Counted from one, in characters.
    pub column: usize,
    /// The token's bytes, for IR text.
    pub bytes: Option<Range<usize>>,
}

impl Span {
    fn of(at: &'static Location<'static>) -> Self {
        Self { file: Some(at.file()), line: at.line() as usize, column: at.column() as usize, bytes: None }
    }
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), span: None, excerpt: None, failure: None }))
    }

    pub(crate) fn in_text(kind: ErrorKind, error: lanec_ir::Error, text: &str) -> Self {
        let excerpt = Excerpt::new(text, error.at);
        let span = (excerpt.as_ref()).map(|at| Span {
            file: None,
            line: at.line,
            column: at.column,
            bytes: Some(at.bytes.clone()),
        });
        Self(Box::new(Details { kind, message: error.message, span, excerpt, failure: None }))
    }

    #[track_caller]
    pub(crate) fn at_caller(message: String) -> Self {
        let span = Some(Span::of(Location::caller()));
        Self(Box::new(Details { kind: ErrorKind::Build, message, span, excerpt: None, failure: None }))
    }

    pub(crate) fn from_failure(failure: Box<Failure>, at: Option<&'static Location<'static>>) -> Self {
        let (message, span) = (failure.to_string(), at.map(Span::of));
        Self(Box::new(Details { kind: ErrorKind::Call, message, span, excerpt: None, failure: Some(failure) }))
    }

    /// What went wrong in a kernel's call, and at which index, if its arguments were in order.
    ///
    /// ```
    /// let invert = lanec::Kernel::<f32>::new(|k| k.output(k.array((3, 1, 1)).inverse()))?;
    /// let error = invert.run(&[&[2.0, 4.0, 0.0]], &mut [&mut [0.0; 3]]).unwrap_err();
    /// let failure = error.failure().unwrap();
    /// assert_eq!((&failure.kind, &failure.index[..]), (&lanec::FailureKind::Singular, &[2][..]));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn failure(&self) -> Option<&Failure> {
        self.0.failure.as_deref()
    }

    /// The step that failed.
    ///
    /// ```
    /// assert_eq!(lanec::Module::parse("frob").unwrap_err().kind(), lanec::ErrorKind::Parse);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the place. The wording may change between releases.
    ///
    /// ```
    /// let error = lanec::Kernel::<f32>::new(|k| k.output(k.input(2, 3) * k.input(4, 5))).unwrap_err();
    /// assert!(error.message().starts_with("can't multiply a 2x3 matrix by a 4x5 matrix"));
    /// ```
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong, if that is one place.
    ///
    /// ```
    /// assert_eq!(lanec::Module::parse("\n\nfrob").unwrap_err().span().unwrap().line, 3);
    /// ```
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// The line of IR text that holds the place, and under it a mark.
    ///
    /// ```
    /// assert_eq!(lanec::Module::parse(" frob").unwrap_err().excerpt().unwrap(), " frob\n ^~~~");
    /// ```
    pub fn excerpt(&self) -> Option<String> {
        self.0.excerpt.as_ref().map(Excerpt::to_string)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Span { file, line, column, .. }) = self.span() {
            file.map_or(Ok(()), |file| write!(f, "{file}:"))?;
            write!(f, "{line}:{column}: ")?;
        }
        f.write_str(self.message())?;
        self.0.excerpt.as_ref().map_or(Ok(()), |excerpt| write!(f, "\n{excerpt}"))
    }
}

/// As `Display`, since this is the form that `unwrap` and `main` show.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
