//! A web server on loopback, just good enough for the tests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.into_iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }
}

/// Gives `host:port`. `answer` gives all that follows `HTTP/1.0 `.
pub fn serve(answer: impl Fn(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (mut reader, mut request) =
                (BufReader::new(&stream), Request { head: String::new(), body: Vec::new() });
            while reader.read_line(&mut request.head).unwrap() > "\r\n".len() {}
            let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_end(&mut request.body).unwrap();
            let _ = (&stream).write_all(&[b"HTTP/1.0 ", &answer(&request)[..]].concat());
        }
    });
    address
}
