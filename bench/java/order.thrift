struct Customer { 1: i64 id, 2: string city, 3: double lat, 4: double lon }
struct Item { 1: string sku, 2: i64 qty, 3: double price }
struct Order { 1: i64 id, 2: i64 placed, 3: Customer customer, 4: list<Item> items }
