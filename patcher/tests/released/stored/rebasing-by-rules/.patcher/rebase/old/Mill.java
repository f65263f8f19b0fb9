class Mill {
    void grind() {
        stone.feed(grain, 3);
    }
}
